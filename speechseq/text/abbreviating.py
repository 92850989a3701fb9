"""Titles and abbreviations as the table writes them, however a model did: "mister", "Mr" and "mr." alike."""

from collections.abc import Collection, Iterator, Sequence

from speechseq.decoding.abbreviations import SHORTENED, TITLES, WRITTEN
from speechseq.results import Word
from speechseq.text.edits import Edit, W, apply_edits, is_next, list_cores, split_marks
from speechseq.text.numbers.cues import DETERMINERS, LINKING_WORDS

_LONGEST_PAUSE_S = 2.5
_FORMS = {said: written for written, said in SHORTENED.items()}
_FORMS |= {short.rstrip("."): written for short, written in WRITTEN.items()}
_FORMS |= {"am": "a.m.", "pm": "p.m.", "etcetera": "etc.", "US": "U.S."}


def with_abbreviations(words: Sequence[W], keep: Collection[int] = ()) -> tuple[W, ...]:
    """The words indexed in `keep` stay."""
    edits = (edit for edit in _find_edits(words) if not any(at in keep for at in range(edit.start, edit.end)))
    return apply_edits(words, edits)


def _find_edits(words: Sequence[Word]) -> Iterator[Edit]:
    said, end = list_cores(words), 0

    def get_neighbour(at: int, other: int) -> str:
        is_there = 0 <= other < len(words)
        is_close = is_there and is_next(words[min(at, other)], words[max(at, other)], _LONGEST_PAUSE_S)
        return said[other] if is_close else ""

    for start, word in enumerate(words):
        two = f"{said[start]} {get_neighbour(start, start + 1)}"
        is_country = said[start] == "us" and get_neighbour(start, start - 1) == "the"
        core = "US" if is_country else split_marks(word.word).core
        if start < end or not (written := _FORMS.get(two) or _FORMS.get(said[start]) or _FORMS.get(core)):
            continue
        end = start + 1 + (two in _FORMS)
        before, after = get_neighbour(start, start - 1), get_neighbour(end - 1, end)
        closing = split_marks(words[end - 1].word).closing
        if written in TITLES:
            is_short = f"{said[start]}." in WRITTEN
            is_named = after and words[end].word[0].isupper() and after.split("'")[0] not in LINKING_WORDS
            is_noun = before in DETERMINERS - {"that", "this"} or (
                said[start] == "ms" and before[-1:].isdigit()
            )
            fits = said[start] in ("mr", "mrs") or (
                is_named and closing in ("", "." * is_short) and not is_noun
            )
        elif written in ("a.m.", "p.m."):
            fits = before[-1:].isdigit() and (said[start], after) != ("am", "i")
        else:  # not inside a word that is being spelt
            is_spelt = any(len(one) == 1 and one not in "ai" for one in (before, after))
            fits = end - start == 1 or not (is_spelt or f"{two} {after}" == "u s a")
        if (
            fits
            and (text := written.removesuffix("." * closing.startswith("."))) != split_marks(word.word).core
        ):
            yield Edit(start, end, text)
