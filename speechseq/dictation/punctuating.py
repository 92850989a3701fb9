"""What the tagger decides in a dictation: which names mean marks, and the marks that were not spoken."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, takewhile

from speechseq.dictation.items import SpokenItem
from speechseq.dictation.marks import BREAKS, CLOSING, OPENING
from speechseq.models.tagger.model import Tag, Tagger
from speechseq.text.numbers import find_joints

ITEMS_BEFORE, ITEMS_AFTER = 24, 6  # that the tagger reads around the one in question
# It reads no further than such a pause, since text is typed there.
_TYPING_PAUSE_S = 0.8
_IN_NAME_PAUSE_S = 0.08
# Far below even odds, since people seldom let go of the key inside a sentence.
_LEAST_TO_CLOSE = 0.12


def is_meant_as_mark(tagger: Tagger, before: Sequence[SpokenItem], ahead: Sequence[SpokenItem]) -> bool:
    """Of the first item of `ahead`. In an address, "dash" and "colon" are left to its rule."""
    before = before[-ITEMS_BEFORE:]
    items = [*before, *ahead[: _find_window_end(ahead, 0)]]
    if {len(before) - 1, len(before)} <= _find_joints([*before, replace(ahead[0], mark=None), *ahead[1:]]):
        return False
    return (
        _tag_without_enclosures(tagger, items, range(len(items)), len(before))[len(before)].spoken_mark > 0.5
    )


def punctuate(tagger: Tagger, items: Sequence[SpokenItem], settled: int, is_at_pause: bool) -> int:
    """Gives each further word its case, and the word before it its mark. Returns how many are then settled.

    What the tagger reads for one depends on the items alone, and not on when they came.
    """
    window, tags, joints = range(0), dict[int, Tag](), set[int]()
    for at, item in enumerate(items[settled:], settled):
        if (end := _find_window_end(items, at)) > len(items) and not is_at_pause:
            return at
        if item.mark and item.mark not in BREAKS:
            continue
        if min(end, len(items)) != window.stop:
            window = _choose_window(min(end, len(items)))
            tags = _tag_without_enclosures(tagger, items, window)
            joints = {window.start + n for n in _find_joints(items[window.start : window.stop])}
        if (last := _find_last_word(items, at)) in tags:
            assert last is not None
            if item.mark:
                items[last].added = tags[at].end_mark
            elif not BREAKS & (between := {other.mark for other in items[last + 1 : at]}):
                mark = "" if last in joints else _choose_mark(tags[last], items[last].added)
                is_spoken = between - OPENING - CLOSING or (between & OPENING and mark == ",")
                items[last].added = "" if is_spoken else mark
        if not (item.mark or item.said or item.word.verbatim):
            item.word = replace(item.word, word=tags[at].write(item.word.word))
    return len(items)


def close(tagger: Tagger, items: Sequence[SpokenItem]) -> None:
    """Ends the last sentence, unless hardly any mark could follow its last word."""
    if items[-1].mark in OPENING:
        return
    tags = _tag_without_enclosures(tagger, items, _choose_window(len(items)))
    if (last := _find_last_word(items, len(items))) == max(tags, default=-1) and not items[last].added:
        items[last].added = (
            tags[last].end_mark if tags[last].end + tags[last].comma >= _LEAST_TO_CLOSE else ""
        )


def _choose_mark(tag: Tag, earlier: str | None) -> str:
    """The end of the dictation before has been typed, and is taken back only on good evidence."""
    return earlier if earlier in (".", "?") and tag.end >= _LEAST_TO_CLOSE else tag.mark


def _choose_window(end: int) -> range:
    return range(max(end - ITEMS_BEFORE - ITEMS_AFTER, 0), end)


def _find_window_end(items: Sequence[SpokenItem], at: int) -> int:
    end = at + 1 + ITEMS_AFTER
    return next((n for n in range(at + 1, min(end, len(items))) if items[n].pause >= _TYPING_PAUSE_S), end)


def _find_last_word(items: Sequence[SpokenItem], end: int) -> int | None:
    marks = len(list(takewhile(lambda at: items[at].mark, reversed(range(end)))))
    return end - marks - 1 if marks < end else None


def _find_joints(items: Sequence[SpokenItem]) -> set[int]:
    """A spoken mark is in no number or address."""
    return find_joints([replace(item.word, word=",") if item.mark else item.word for item in items])


def _tag_without_enclosures(
    tagger: Tagger, items: Sequence[SpokenItem], window: range, keep: int = -1
) -> dict[int, Tag]:
    """The other marks stand where they would without quotes and brackets."""
    read: dict[int, SpokenItem] = {}
    for at in (at for at in window if at == keep or items[at].mark not in OPENING | CLOSING):
        follows_opening = at > 0 and items[at - 1].mark in OPENING
        read[at] = replace(items[at], pause=items[at - follows_opening].pause)
    return dict(zip(read, _tag(tagger, list(read.values())), strict=True)) if read else {}


def _tag(tagger: Tagger, items: Sequence[SpokenItem]) -> list[Tag]:
    """For each, that of its last word."""
    said = [item.said.split() or [item.word.word] for item in items]
    pauses_s = [
        pause
        for item, words in zip(items, said, strict=True)
        for pause in (item.pause, *[_IN_NAME_PAUSE_S] * (len(words) - 1))
    ]
    tags = tagger.tag([word for words in said for word in words], pauses_s[1:])
    return [tags[end - 1] for end in accumulate(map(len, said))]
