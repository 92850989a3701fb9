"""The text of one dictation, built from its words as they come."""

from collections.abc import Sequence
from itertools import takewhile

from speechseq.dictation.items import SpokenItem
from speechseq.dictation.marks import (
    BREAKS,
    LITERAL,
    WORDS_OF_CONTEXT,
    Mark,
    find_name,
    is_meant_as_words,
    may_begin_mark,
)
from speechseq.dictation.punctuating import punctuate
from speechseq.dictation.typesetting import Typesetter
from speechseq.dictation.windows import HeardWord
from speechseq.models.whisper.punctuation import Punctuator
from speechseq.text.edits import list_cores, split_marks
from speechseq.text.prose import ends_sentence

_PHRASE_PAUSE_S = 1.0  # "scratch that" goes back no further than such a pause
_LONGEST_QUOTE_ITEMS = 60
_ITEMS_WITH_AUDIO = 60
_SENTENCE_ENDS = frozenset({Mark.FULL_STOP, Mark.QUESTION, Mark.EXCLAMATION, *BREAKS})


class Composer:
    """The work of a call does not grow with the dictation: finished sentences are not written again."""

    def __init__(self, typesetter: Typesetter, punctuator: Punctuator | None) -> None:
        self.scratches_previous = False  # it began with "scratch that"
        self._typesetter, self._punctuator = typesetter, punctuator
        self._waiting: list[HeardWord] = []
        self._items: list[SpokenItem] = []
        self._text, self._has_begun, self._silent_items = "", False, 0
        self._finished = [(0, 0)]  # the numbers of items and of characters before each sentence

    def add(self, heard: Sequence[HeardWord]) -> None:
        self._waiting += heard

    def write(self, is_at_pause: bool, is_over: bool = False) -> str:
        """All the text so far. Its last word has no closing mark until it is known what follows."""
        self._parse(is_at_pause or is_over)
        self._punctuate(is_over)
        items, (first, length) = self._items, self._finished[-1]
        text = self._text[:length]
        for at in range(first + 1, len(items)):
            if self._begins_sentence(at):
                text += self._typesetter.write(items[first:at], text[-40:])
                self._finished.append((first := at, len(text)))
        self._text = text + self._typesetter.write(items[first:], text[-40:])
        for item in items[self._silent_items : -_ITEMS_WITH_AUDIO]:
            item.samples, self._silent_items = None, self._silent_items + 1
        return self._text

    def _parse(self, takes_all: bool) -> None:
        waiting, at = self._waiting, 0
        said = list_cores(heard.word for heard in waiting)
        while at < len(waiting):
            if not takes_all and may_begin_mark(said[at]) and at + WORDS_OF_CONTEXT > len(waiting):
                break
            word, samples, pause = waiting[at]
            if said[at] == LITERAL and (name := find_name(said, at + 1)):
                self._add_words(waiting[at + 1 : (at := at + 1 + name[1])])
            elif not word.is_english or (name := find_name(said, at)) is None:
                self._items.append(SpokenItem(word, pause, samples=samples))
                at += 1
            else:
                mark, end = name[0], at + name[1]
                pause_after = waiting[end].pause if end < len(waiting) else 0.0
                if is_meant_as_words(mark, self._list_last_words(), said[end:], pause, pause_after):
                    self._add_words(waiting[at:end])
                else:
                    self._add_mark(SpokenItem(word, pause, mark))
                at = end
            self._has_begun = True
        self._waiting = waiting[at:]

    def _add_words(self, heard: Sequence[HeardWord]) -> None:
        self._items += [
            SpokenItem(w, pause, samples=samples, is_name_of_mark=True) for w, samples, pause in heard
        ]

    def _add_mark(self, item: SpokenItem) -> None:
        if item.mark is Mark.SCRATCH:
            self._scratch()
            return
        if item.mark is Mark.CLOSE_QUOTE:
            self._open_quote()
        self._items.append(item)

    def _list_last_words(self) -> list[str]:
        last = takewhile(lambda item: not item.mark, reversed(self._items[-WORDS_OF_CONTEXT:]))
        return list_cores(item.word for item in last)[::-1]

    def _open_quote(self) -> None:
        """A bare "quote" is an ordinary word until something closes it."""
        for at in reversed(range(len(self._items))[-_LONGEST_QUOTE_ITEMS:]):
            if (item := self._items[at]).mark in (Mark.OPEN_QUOTE, Mark.CLOSE_QUOTE, *BREAKS):
                return
            if not item.mark and split_marks(item.word.word).core.lower() == "quote":
                self._items[at] = SpokenItem(item.word, item.pause, Mark.OPEN_QUOTE)
                self._reopen(at - 1)
                return

    def _scratch(self) -> None:
        """Back to the last long pause, or else to the start of the sentence."""
        self.scratches_previous |= not self._has_begun
        self._punctuate(is_over=False)
        at = len(self._items) - 1
        while at > 0 and self._items[at].pause < _PHRASE_PAUSE_S and not self._begins_sentence(at):
            at -= 1
        del self._items[max(at, 0) :]
        if self._items and not (last := self._items[-1]).mark and not ends_sentence(last.added or ""):
            last.added = None
        self._reopen(at - 1)
        self._silent_items = min(self._silent_items, len(self._items))

    def _reopen(self, at: int) -> None:
        while len(self._finished) > 1 and self._finished[-1][0] > at:
            self._finished.pop()

    def _punctuate(self, is_over: bool) -> None:
        if self._punctuator:
            punctuate(self._items, self._punctuator, is_over)

    def _begins_sentence(self, at: int) -> bool:
        item, before = self._items[at], self._items[at - 1]
        if item.mark not in (None, Mark.OPEN_QUOTE):
            return False
        if before.mark is Mark.CLOSE_QUOTE and at > 1:
            before = self._items[at - 2]
        if before.mark:
            return before.mark in _SENTENCE_ENDS
        return ends_sentence(before.word.word + (before.added or ""), item.word.word)
