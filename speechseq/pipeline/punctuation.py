"""The stage that adds marks and capitals for a model that writes none."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from speechseq.models.tagger.model import LONGEST_WINDOW_WORDS, Tag, Tagger
from speechseq.pipeline.drafts import Draft, Ending, Stage
from speechseq.text.edits import find_sentences, list_cores
from speechseq.text.prose import begin_sentence, with_mark
from speechseq.text.sentences import LONGEST_PAUSE_S

_WORDS_BEFORE = 20  # that are read again
_NEW_WORDS = LONGEST_WINDOW_WORDS - _WORDS_BEFORE
# At the end of a window, whose marks depend on what follows. A stream cannot wait for as many.
_UNSETTLED_WORDS, _UNSETTLED_LIVE_WORDS = 15, 2
_LONGEST_SENTENCE_WORDS, _SHORTEST_PART_WORDS = 45, 5
_ENDS = (".", "?")
_LEAST_NAME_PROBABILITY = 0.1  # to lose a word is worse than to keep a stutter


class Punctuation(Stage):
    """It chooses its windows by the words and their times, so where the audio was cut cannot show."""

    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger
        self._held: list[Draft] = []
        self._before: list[Draft] = []
        self._run = 0  # words since the last sentence end

    def process(self, words: list[Draft]) -> list[Draft]:
        written: list[Draft] = []
        for word in words:
            if self._held and word.start - self._held[-1].end >= LONGEST_PAUSE_S:
                written += self._write(Ending.END)
            elif len(self._held) == _NEW_WORDS:
                written += self._write(Ending.CUT, _UNSETTLED_WORDS)
            self._held.append(word)
        return written

    def flush(self, ending: Ending) -> list[Draft]:
        return self._write(ending, _UNSETTLED_LIVE_WORDS)

    def _write(self, ending: Ending, unsettled: int = 0) -> list[Draft]:
        tags = tag_words(self._tagger, self._before + self._held)[len(self._before) :] if self._held else []
        marks = _choose_marks(tags, self._run)
        if tags and ending is Ending.CUT:
            del marks[_count_settled(tags[: max(len(tags) - unsettled, 1)], marks) :]
        elif tags:
            marks[-1] = tags[-1].end_mark if ending is Ending.END else ""
        written = []
        for word, tag, mark in zip(self._held, tags, marks, strict=False):
            text = word.word if word.verbatim else tag.write(word.word)
            text = begin_sentence(text) if not (self._run or word.verbatim) else text
            written.append(replace(word, word=with_mark(text, mark)))
            self._run = 0 if mark in _ENDS else self._run + 1
        self._before = [*self._before, *self._held[: len(written)]][-_WORDS_BEFORE:]
        self._held = self._held[len(written) :]
        if ending is Ending.END:
            self._before, self._run = [], 0
        return written


def tag_words(tagger: Tagger, words: Sequence[Draft]) -> list[Tag]:
    return tagger.tag([word.word for word in words], [b.start - a.end for a, b in pairwise(words)])


def _choose_marks(tags: Sequence[Tag], run: int) -> list[str]:
    """A sentence that grows too long to read is ended where that is likeliest."""
    marks, start = [tag.mark for tag in tags], -run
    for at, tag in enumerate(tags):
        if tag.mark in _ENDS:
            start = at + 1
        elif at + 1 - start >= _LONGEST_SENTENCE_WORDS:
            last = max(range(max(start + _SHORTEST_PART_WORDS - 1, 0), at + 1), key=lambda n: tags[n].end)
            marks[last], start = tags[last].end_mark, last + 1
    return marks


def _count_settled(tags: Sequence[Tag], marks: Sequence[str]) -> int:
    """Later stages want whole sentences. So up to the last sentence end, or else to the best break."""
    if ends := [count for count, mark in enumerate(marks[: len(tags)], 1) if mark in _ENDS]:
        return ends[-1]
    return max(range(len(tags) // 2, len(tags)), key=lambda at: tags[at].end + tags[at].comma) + 1


def with_names_kept(tagger: Tagger, words: Sequence[Draft], is_plain: bool = False) -> list[Draft]:
    """The first "a" of "take vitamin a a few times" is a name, and so no stutter of the second."""
    kept, said = list(words), list_cores(words)
    for sentence in find_sentences(words):
        for at in (at for at in sentence[1:-1] if said[at] == said[at + 1] and words[at].is_english):
            first = max(at - _WORDS_BEFORE, sentence.start)
            tags = tag_words(tagger, words[first : min(at + _WORDS_BEFORE, sentence.stop)])
            once, again = tags[at - first : at - first + 2]
            if once.capital >= max(_LEAST_NAME_PROBABILITY, 2 * again.capital):
                text = words[at].word if is_plain else begin_sentence(words[at].word)
                kept[at] = replace(words[at], word=text, verbatim=True)
    return kept
