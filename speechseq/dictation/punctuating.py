"""Adds the marks that were not spoken, a few words at a time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

import numpy as np

from speechseq.dictation.items import SpokenItem
from speechseq.dictation.marks import BREAKS, PUNCTUATION, Mark
from speechseq.models.whisper.punctuation import SENTENCE_ENDS, Passage, Punctuator
from speechseq.text.edits import make_set
from speechseq.text.numbers import find_joints

_WORDS_BEFORE = 12  # that are heard again
_MOST_WORDS = 40  # in one passage
# In log-odds, for a sentence end. A pause counts for less than in a recording, since people stop to think.
_PAUSE_VOTE, _CERTAIN_VOTE = 1.5, 20.0
_SHORTEST_PAUSE_S = 0.2
_NEVER_LAST = make_set("a an the and or but my your our their its because if whether than very")
_SELDOM_LAST = make_set(
    "to of for with at from in on by about into is are was were am be will would should i we they he she"
)
_SELDOM_VOTE = -3.0


def punctuate(items: Sequence[SpokenItem], punctuator: Punctuator, is_over: bool) -> None:
    """Settles the case of each new word, and the mark after each word whose successor is known.

    Whisper hears the words without the names of the marks between them, and is fed those marks.
    """
    settled = next((at + 1 for at in reversed(range(len(items))) if items[at].added is not None), 0)
    places = [at for at in range(settled, len(items)) if not items[at].mark]
    if not places or (
        items[places[-1]].is_cased and not (is_over or _marks_after(items, places[-1]) & BREAKS)
    ):
        return
    for first in range(0, len(places), _MOST_WORDS - 1):
        part = places[first : first + _MOST_WORDS]
        _punctuate_passage(items, part, punctuator, is_over and part[-1] == places[-1])


def _punctuate_passage(
    items: Sequence[SpokenItem], places: list[int], punctuator: Punctuator, is_over: bool
) -> None:
    before: list[int] = []  # the sentence so far
    for at in range(places[0] - 1, -1, -1):
        if items[at].mark in BREAKS or len(before) == _WORDS_BEFORE:
            break
        if not items[at].mark:
            if _write(items, at).endswith(SENTENCE_ENDS):
                break
            before.insert(0, at)
    last = places[-1]
    ends = bool(_marks_after(items, last) & BREAKS) or (is_over and items[last].word.word not in _NEVER_LAST)
    sounds = [samples for at in before + places if (samples := items[at].samples) is not None]
    spoken = before + places
    joints = {spoken[n] for n in find_joints([items[at].word for at in spoken])}
    joints = {at for at in joints if not _marks_after(items, at)}
    passage = Passage(
        np.concatenate([np.zeros(0, np.float32), *sounds]),
        words=[_write(items, at) for at in places],
        votes=[*(-_CERTAIN_VOTE if at in joints else _vote(items, at, n) for at, n in pairwise(places)), 0.0],
        as_typed={n for n, at in enumerate(places) if _keeps_case(items[at])},
        before=[_write(items, at) for at in before],
        goes_on=not ends,
        run=min(len(before), 1),
    )
    for at, fed, (text, _) in zip(places, passage.words, punctuator.punctuate(passage), strict=True):
        item = items[at]
        item.word, item.is_cased = replace(item.word, word=text[: len(item.word.word)]), True
        if at != last or ends:
            item.added = text[len(fed) :]
            if at in joints or (item.added == "," and fed.lower() in _NEVER_LAST | _SELDOM_LAST):
                item.added = ""


def _keeps_case(item: SpokenItem) -> bool:
    return item.is_cased or item.is_name_of_mark or item.word.verbatim


def _marks_after(items: Sequence[SpokenItem], at: int) -> set[Mark | None]:
    return set(takewhile(bool, (items[n].mark for n in range(at + 1, len(items)))))


def _write(items: Sequence[SpokenItem], at: int) -> str:
    """As Whisper is fed it. After a colon it would write a capital."""
    marks = (item.mark for item in items[at + 1 : at + 3] if item.mark is not Mark.CLOSE_QUOTE)
    spoken = mark.value.replace(":", ",") if (mark := next(marks, None)) and mark in PUNCTUATION else ""
    return items[at].word.word + (spoken or items[at].added or "")


def _vote(items: Sequence[SpokenItem], at: int, following: int) -> float:
    marks, word = _marks_after(items, at), items[at].word.word.lower()
    if marks & BREAKS:
        return _CERTAIN_VOTE
    if word in _NEVER_LAST or Mark.OPEN_QUOTE in marks:
        return -_CERTAIN_VOTE
    if word in _SELDOM_LAST:
        return _SELDOM_VOTE
    return _PAUSE_VOTE * min(max(items[following].pause - _SHORTEST_PAUSE_S, 0), 1)
