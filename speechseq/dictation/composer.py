"""The text of a dictation, and of those that it goes on from, built from its words as they come."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace

from speechseq.decoding.marks import plain
from speechseq.dictation.items import SpokenItem
from speechseq.dictation.marks import (
    BREAKS,
    CLOSING,
    LITERAL,
    OPENING,
    Mark,
    find_name,
    may_begin_mark,
)
from speechseq.dictation.punctuating import (
    ITEMS_AFTER,
    ITEMS_BEFORE,
    close,
    is_meant_as_mark,
    punctuate,
)
from speechseq.dictation.typesetting import Typesetter
from speechseq.models.tagger.model import Tagger
from speechseq.text.edits import list_cores, split_marks
from speechseq.text.prose import ends_sentence

_PHRASE_PAUSE_S = 1.0  # "scratch that" goes back no further than such a pause
_BETWEEN_DICTATIONS_S = 2.0  # the pause that the tagger is told of
_LONGEST_QUOTE_ITEMS, _LONGEST_WORD_ITEMS = 60, 40
_LONGEST_NAME_WORDS = 3
_SENTENCE_ENDS = frozenset({Mark.FULL_STOP, Mark.QUESTION, Mark.EXCLAMATION, *BREAKS})


class Composer:
    """The work of a call does not grow with the dictation: finished sentences are not written again."""

    def __init__(self, typesetter: Typesetter, tagger: Tagger, adds_marks: bool) -> None:
        self.text = ""
        self.scratches_in_vain = False  # it began with "scratch that", with no dictation before in reach
        self._typesetter, self._tagger, self._adds_marks = typesetter, tagger, adds_marks
        self._waiting: list[SpokenItem] = []
        self._items: list[SpokenItem] = []
        self._first = 0  # of the items, that `text` is made of. Those before are only context
        self._starts = [0]  # the first item of the dictation before, if it is in `text`, and of this one
        self._settled, self._has_begun, self._offset_s = 0, False, 0.0
        self._finished: list[tuple[int, int]] = []  # the numbers of items and of characters before a sentence

    def go_on(self, can_change: bool) -> "Composer":
        """For the next dictation. If this one's text `can_change`, the next one's begins with it."""
        following, items = copy(self), self._items if can_change else self._items[-ITEMS_BEFORE:]
        following._items, following._waiting = [replace(item) for item in items], []
        following._settled, following._has_begun, following.scratches_in_vain = len(items), False, False
        following._offset_s = items[-1].word.end + _BETWEEN_DICTATIONS_S if items else 0.0
        if can_change:
            following._starts, following._finished = (
                sorted({*self._starts, len(items)})[-2:],
                self._finished[:-1],
            )
        else:
            following.text, following._first = "", len(items)
            following._starts, following._finished = [len(items)], []
        return following

    def add(self, heard: Sequence[SpokenItem]) -> None:
        for item in heard:
            start, end = item.word.start + self._offset_s, item.word.end + self._offset_s
            self._waiting.append(replace(item, word=replace(item.word, start=start, end=end)))

    def write(self, is_at_pause: bool, is_over: bool = False) -> str:
        """All the settled text. Its last word has no closing mark until it is known what follows."""
        self._parse(is_at_pause or is_over)
        self._punctuate(is_at_pause or is_over)
        if is_over and self._adds_marks and len(self._items) > self._first:
            close(self._tagger, self._items)
        first, length = self._finished[-1] if self._finished else (self._first, 0)
        text = self.text[:length]
        for at in range(first + 1, self._settled):
            if self._begins_sentence(at):
                text += self._typeset(first, at, text)
                self._finished.append((first := at, len(text)))
        self.text = text + self._typeset(first, self._settled, text)
        return self.text

    def write_latest(self) -> str:
        """Of the latest dictation alone."""
        start = self._starts[-1]
        return self.text if start == self._first else self._typeset(start, self._settled, "")

    def _typeset(self, first: int, end: int, text: str) -> str:
        if first >= end:
            return ""
        items = self._items[first:end]
        written = self._typesetter.write(items, text[-40:], not first or self._begins_sentence(first))
        if first and first == self._first and items[0].mark is Mark.BULLET:
            marks = [item.mark for item in self._items[:first]]
            if marks[-1] not in BREAKS and (marks[-1] is Mark.COLON or Mark.BULLET in marks):
                return "\n" + written  # a list goes on
        return written

    def _parse(self, takes_all: bool) -> None:
        waiting, at = self._waiting, 0
        said = list_cores(item.word for item in waiting)
        while at < len(waiting):
            item, length = waiting[at], 1
            if (
                not takes_all
                and may_begin_mark(said[at])
                and at + _LONGEST_NAME_WORDS + ITEMS_AFTER > len(waiting)
            ):
                break
            if not self._has_begun:
                item.pause = _BETWEEN_DICTATIONS_S
            if said[at] == LITERAL and (name := find_name(said, at + 1)):
                length += name.length
                # The tagger would take it for the mark after all.
                self._items += [replace(word, said="word") for word in waiting[at + 1 : at + length]]
            elif item.word.is_english and (name := find_name(said, at)):
                length, mark = name.length, replace(item, mark=name.mark, said=name.usual)
                if is_meant_as_mark(self._tagger, self._items, [mark, *waiting[at + length :][:ITEMS_AFTER]]):
                    self._add_mark(mark)
                else:
                    self._items += waiting[at : at + length]
            else:
                self._items.append(item)
            at, self._has_begun = at + length, True
        self._waiting = waiting[at:]

    def _add_mark(self, item: SpokenItem) -> None:
        if item.mark is Mark.SCRATCH:
            self._scratch()
        elif item.mark is Mark.DELETE_WORD:
            self._delete_word()
        else:
            if item.mark is Mark.CLOSE_QUOTE:
                self._open_quote()
            self._items.append(item)

    def _open_quote(self) -> None:
        """A bare "quote" is an ordinary word until something closes it."""
        for at in reversed(range(self._first, len(self._items))[-_LONGEST_QUOTE_ITEMS:]):
            if (item := self._items[at]).mark in (Mark.OPEN_QUOTE, Mark.CLOSE_QUOTE, *BREAKS):
                return
            if not item.mark and split_marks(item.word.word).core.lower() == "quote":
                self._items[at] = SpokenItem(item.word, item.pause, Mark.OPEN_QUOTE, "open quote")
                self._reopen(at)
                return

    def _scratch(self) -> None:
        """Back to the last long pause, or else to the start of the sentence."""
        if not self._has_begun:
            self.scratches_in_vain = len(self._starts) == 1
            self._cut(self._starts[0])
            return
        self._punctuate(is_at_pause=True)
        at, start = len(self._items) - 1, self._starts[-1]
        while at > start and self._items[at].pause < _PHRASE_PAUSE_S and not self._begins_sentence(at):
            at -= 1
        self._cut(max(at, start))

    def _delete_word(self) -> None:
        """As it is written, so a number, an address or a replacement goes whole."""

        def list_words(end: int) -> list[str]:
            return [word for text in self._typeset(first, end, "").split() if (word := plain(text))]

        self._punctuate(is_at_pause=True)
        first = max(len(self._items) - _LONGEST_WORD_ITEMS, self._first)
        words = list_words(at := len(self._items))
        while at > first and not ((left := list_words(at)) != words and left == words[: len(left)]):
            at -= 1
        self._cut(at)

    def _cut(self, at: int) -> None:
        del self._items[at:]
        self._starts = sorted({min(start, at) for start in self._starts})
        if at > self._first and not (last := self._items[-1]).mark and not ends_sentence(last.added or ""):
            last.added = None
        self._reopen(at)

    def _reopen(self, at: int) -> None:
        self._settled = min(self._settled, at)
        while self._finished and self._finished[-1][0] >= at:
            self._finished.pop()

    def _punctuate(self, is_at_pause: bool) -> None:
        if not self._adds_marks:
            self._settled = len(self._items)
            return
        context = self._items[: self._first]
        typed = [item.added for item in context]
        self._settled = punctuate(self._tagger, self._items, self._settled, is_at_pause)
        for item, added in zip(context, typed, strict=True):
            item.added = added or item.added  # a full stop that cannot be taken back

    def _begins_sentence(self, at: int) -> bool:
        item, before = self._items[at], self._items[at - 1]
        if item.mark and item.mark not in OPENING:
            return False
        if before.mark in CLOSING and at > 1:
            before = self._items[at - 2]
        if before.mark:
            return before.mark in _SENTENCE_ENDS
        return ends_sentence(before.word.word + (before.added or ""), item.word.word)
