"""The stages that give each word its speaker: by the sound at first, and then together with the text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.models.speakers.assignment import Diarization, Span, find_overlapping
from speechseq.pipeline.drafts import Draft, Ending, Stage
from speechseq.results import Turn, Word
from speechseq.text.edits import W, split_marks
from speechseq.text.prose import begin_sentence, ends_clause, ends_sentence

# A word's sound lasts longer than the recogniser's tokens for it.
_LEAD_SECONDS, _TAIL_SECONDS = 0.1, 0.12
# What a change of speaker costs against the fit of the words, and the pause that halves it.
_IN_SENTENCE_COST, _AT_CLAUSE_COST, _AT_SENTENCE_COST = 0.2, 0.1, 0.05
_PAUSE_SECONDS = 0.3
_LONGEST_PAUSE_SECONDS = 0.5  # inside a turn
_LOST_WORD_SECONDS = 0.3  # of two voices at once


class Speakers:
    """Those of one recording. They are numbered by their first word, and their turns follow the words."""

    def __init__(self, diarization: Diarization) -> None:
        self.diarization, self._names = diarization, dict(diarization.names)
        numbered = (f"Speaker {number}" for number in count(1))
        self._numbered = (name for name in numbered if name not in diarization.names.values())
        spans = diarization.spans
        pairs = ((spans[one], spans[other]) for one, other in find_overlapping(spans))
        self._overlaps = [(b.start, min(a.end, b.end)) for a, b in pairs if a.label != b.label]
        self._said: list[Span] = []

    def measure_fit(self, word: Word) -> Floats:
        return self.diarization.measure_fit(word.start - _LEAD_SECONDS, word.end + _TAIL_SECONDS)

    def give(self, word: Draft, label: int) -> Draft:
        """For good, and in the order of the words."""
        middle, before = _middle_of(word), _middle_of(self._said[-1]) if self._said else 0
        # A span is short, so only the last few overlaps can matter.
        begun = bisect_right(self._overlaps, middle, key=lambda overlap: overlap[0])
        is_overlap = any(
            # Where two spoke and no word was heard, the next one carries the warning.
            middle < end or (before < start and end - start >= _LOST_WORD_SECONDS)
            for start, end in self._overlaps[max(begun - 3, 0) : begun]
        )
        self._said.append(Span(word.start, word.end, label))
        return replace(word, speaker=self._name(label), overlap=is_overlap)

    def attribute(self, words: Sequence[Word]) -> list[Word]:
        """All the words of a recording that was transcribed without speakers."""
        stage = SpeakerChoice(self, any(ends_sentence(word.word) for word in words))
        drafts = [Draft(word.word, word.start, word.end, word.probability) for word in words]
        return [word.published() for word in stage.process(drafts) + stage.flush(Ending.END)]

    def list_turns(self) -> tuple[Turn, ...]:
        """Once every word is given. They are in order of their starts."""
        turns: list[Turn] = []
        latest: dict[int, int] = {}
        for start, end, label in sorted(self._follow_words()):
            index = latest.get(label, -1)
            # A pause belongs to the turn only if nobody else began in it.
            if index >= 0 and start - turns[index].end <= _LONGEST_PAUSE_SECONDS * (index == len(turns) - 1):
                turns[index] = replace(turns[index], end=max(end, turns[index].end))
            else:
                latest[label] = len(turns)
                turns.append(Turn(start, end, self._name(label)))
        return tuple(turns)

    def _follow_words(self) -> Iterator[Span]:
        """Each span, cut where its words change speaker. One that is partly under another voice stays."""
        spans = self.diarization.spans
        overlapped = {index for pair in find_overlapping(spans) for index in pair}
        for index, span in enumerate(spans):
            first, last = (bisect_left(self._said, at, key=_middle_of) for at in (span.start, span.end))
            if index in overlapped or not (words := self._said[first:last]):
                yield span
                continue
            changes = [(one, other) for one, other in pairwise(words) if one.label != other.label]
            cuts = [span.start, *(round((one.end + other.start) / 2, 3) for one, other in changes), span.end]
            labels = [words[0].label, *(other.label for _, other in changes)]
            for (start, end), label in zip(pairwise(cuts), labels, strict=True):
                yield Span(start, end, label)

    def _name(self, label: int) -> str:
        if label not in self._names:
            self._names[label] = next(self._numbered)
        return self._names[label]


def _middle_of(said: Word | Span) -> float:
    return (said.start + said.end) / 2


class SpeakerGuess(Stage):
    """By the diarizer's spans alone, so that no rule makes one number or one repeat of two people's words."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans = spans or [Span(0, 0, 0)]

    def process(self, words: list[Draft]) -> list[Draft]:
        return [replace(word, speaker=str(self._find_label(_middle_of(word)))) for word in words]

    def _find_label(self, at: float) -> int:
        """Of the nearest span, or of two at once the one that began first."""
        begun = bisect_right(self._spans, at, key=lambda span: span.start)
        near = self._spans[max(begun - 3, 0) : begun + 1]
        return min(near, key=lambda span: max(span.start - at, at - span.end, 0)).label


class SpeakerChoice(Stage):
    """A Viterbi search over the words. It holds each until its speaker and the next one's are certain."""

    def __init__(self, speakers: Speakers, has_marks: bool) -> None:
        self._speakers, self._has_marks = speakers, has_marks
        self._scores = np.zeros(speakers.diarization.fits.shape[1])  # of the best path to each label
        self._last: Draft | None = None
        self._open: list[tuple[Draft, NDArray[np.intp]]] = []  # with the label before, for each of its own
        self._decided: list[Draft] = []

    def process(self, words: list[Draft]) -> list[Draft]:
        for word in words:
            cost = self._price_change(self._last, word) if self._last else 0
            best, changed = int(self._scores.argmax()), self._scores.max() - cost
            before = np.where(self._scores > changed, np.arange(len(self._scores)), best)
            if (before == best).all():
                self._decide(best)
            self._scores = np.maximum(self._scores, changed) + self._speakers.measure_fit(word)
            self._open.append((word, before))
            self._last = word
        given, self._decided = self._decided[:-1], self._decided[-1:]
        return given

    def flush(self, ending: Ending) -> list[Draft]:
        self._decide(best := int(self._scores.argmax()))
        self._scores = np.where(np.arange(len(self._scores)) == best, 0, -np.inf)
        given, self._decided = self._decided, []
        return given

    def _price_change(self, before: Word, word: Word) -> float:
        cost = _IN_SENTENCE_COST
        if ends_sentence(before.word, word.word):
            cost = _AT_SENTENCE_COST
        elif ends_clause(before.word) or not self._has_marks:
            cost = _AT_CLAUSE_COST
        return cost / (1 + max(word.start - before.end, 0) / _PAUSE_SECONDS)

    def _decide(self, label: int) -> None:
        """The open words, of which the last has this label."""
        path = []
        for word, before in reversed(self._open):
            path.append((word, label))
            label = int(before[label])
        self._open = []
        for word, chosen in reversed(path):
            given = self._speakers.give(word, chosen)
            if self._has_marks and self._decided and self._decided[-1].speaker != given.speaker:
                self._decided[-1] = close_sentence(self._decided[-1])
                given = given if given.verbatim else open_sentence(given)
            self._decided.append(given)


def close_sentence(word: W) -> W:
    """Scripts without capitals have full stops of their own, and are left alone."""
    text = word.word.rstrip(",;:")
    is_open = (last := text[-1:]).lower() != last.upper() or last.isdigit() or last == "%"
    return replace(word, word=f"{text}.") if is_open else word


def open_sentence(word: W) -> W:
    opening, core, closing = split_marks(word.word)
    return replace(word, word=opening + begin_sentence(core) + closing)


def with_speaker_stages(stages: Sequence[Stage], speakers: Speakers, has_marks: bool) -> list[Stage]:
    return [SpeakerGuess(speakers.diarization.spans), *stages, SpeakerChoice(speakers, has_marks)]
