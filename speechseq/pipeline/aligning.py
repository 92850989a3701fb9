"""Word times for a recording whose transcript is known."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import cut_into_chunks
from speechseq.audio.sources import Recording
from speechseq.audio.units import FRAME_SECONDS, seconds
from speechseq.decoding.alignment.forced import ANY_REST, ANY_WORD, Alignment, Spelling, force_align
from speechseq.decoding.alignment.spool import Spool
from speechseq.decoding.spelling import Speller
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import FrameWord
from speechseq.models.protocol import FrameModel
from speechseq.pipeline.mismatch import ExtraSpeech, report_mismatch
from speechseq.pipeline.timing import segment_of, timed
from speechseq.progress import Progress, no_progress
from speechseq.results import Segment, Word
from speechseq.text.prose import spread
from speechseq.text.script import ScriptWord
from speechseq.transcript import Transcript

_LONGEST_PAUSE_IN_WORD_SECONDS = 0.8
_PAUSE_BETWEEN_SEGMENTS_SECONDS = 1.5
_LONGEST_SEGMENT_SECONDS = 20.0
_UNHEARD_WORD_SECONDS = 0.3
# The mean log-probability of a word's tokens, above which it counts as heard.
_HEARD_LOG_PROB = -3.0


class Span(NamedTuple):
    """Where a chunk lies in the recording."""

    first_frame: int
    start: float
    end: float


def align_recording(
    model: FrameModel, recording: Recording, script: Sequence[ScriptWord], progress: Progress = no_progress
) -> Transcript:
    def encoded() -> Iterator[tuple[Span, Floats]]:
        chunks = cut_into_chunks(recording, model.chunking)
        jobs = ((Span(model.first_frame_of(chunk), chunk.start, chunk.end), chunk) for chunk in chunks)
        for span, log_probs in model.encode_all(jobs):
            assert log_probs is not None
            progress("Aligning", span.end, recording.duration or 0)
            yield span, log_probs

    segments = align_chunks(encoded(), script, model.vocabulary, model.steps_per_frame)
    return Transcript(segments, model.languages[0], warnings=recording.warnings)


def align_chunks(
    chunks: Iterable[tuple[Span, Floats]],
    script: Sequence[ScriptWord],
    vocabulary: Vocabulary,
    steps_per_frame: int = 1,
) -> tuple[Segment, ...]:
    """Every word of the script, in order. One that was passed over has probability 0."""
    with Spool() as blocks:
        frames = _Frames(chunks, blocks, vocabulary, steps_per_frame)
        speller = Speller(vocabulary, frames.heard)
        spellings = [Spelling(speller.tokens(word.text) or ANY_WORD, word.ends_sentence) for word in script]
        path = force_align(blocks, spellings, vocabulary)
    placed = _Placed(path, spellings, frames)
    report_mismatch(script, placed.were_heard(), placed.extra_speech(), int(frames.starts_word.sum()))
    return tuple(_segments(_with_the_rest(placed.words(script), script, frames.end), script))


class _Frames:
    """The chunks end to end: where each frame lies, and what the recogniser makes of it unaided."""

    def __init__(
        self,
        chunks: Iterable[tuple[Span, Floats]],
        blocks: Spool,
        vocabulary: Vocabulary,
        steps_per_frame: int,
    ) -> None:
        self.spans: list[Span] = []
        bests = []
        for span, log_probs in chunks:
            blocks.append(log_probs)
            self.spans.append(span)
            bests.append(log_probs.argmax(axis=1))
        nothing = np.zeros(0, int)
        best = np.concatenate([nothing, *bests])
        numbers = (
            span.first_frame + np.arange(len(b)) // steps_per_frame
            for span, b in zip(self.spans, bests, strict=True)
        )
        self.number = np.concatenate([nothing, *numbers])
        self.chunk = np.repeat(np.arange(len(bests)), np.array([len(b) for b in bests], int))
        self.end = self.spans[-1].end if self.spans else 0.0
        self.separators = [t for t, piece in enumerate(vocabulary.pieces) if piece == " "]
        self.has_token = best != vocabulary.blank
        is_new = self.has_token & (np.diff(best, prepend=-1) != 0)
        self.starts_word = is_new & np.array(vocabulary.starts_word)[best]
        self.heard = vocabulary.text(best[is_new].tolist())


class _Placed:
    """The path, word by word. Word n has the states between the gaps n and n + 1."""

    def __init__(self, path: Alignment, spellings: Sequence[Spelling], frames: _Frames) -> None:
        self._path, self._spellings, self._frames = path, spellings, frames
        self._gaps = np.array([0, *accumulate(2 * len(spelling.tokens) for spelling in spellings)])
        tokens = np.array([0, *(state for s in spellings for token in s.tokens for state in (token, 0))])
        # A separator that is a token of its own may come any time after the word before, or not at all.
        is_spoken = (np.arange(len(tokens)) % 2 == 1) & ~np.isin(tokens, frames.separators)
        best = np.full(len(tokens), -np.inf)
        np.maximum.at(best, path.states, path.log_probs)
        self._log_probs = [float(best[a:b][is_spoken[a:b]].sum()) for a, b in pairwise(self._gaps)]
        self._sounds = is_spoken[path.states] & (frames.has_token | (tokens[path.states] != ANY_REST))

    def were_heard(self) -> list[bool | None]:
        """None for a word that could have sounded like anything."""
        return [
            None if spelling.tokens == ANY_WORD else log_prob > _HEARD_LOG_PROB * len(spelling.tokens)
            for spelling, log_prob in zip(self._spellings, self._log_probs, strict=True)
        ]

    def extra_speech(self) -> Iterator[ExtraSpeech]:
        extra = np.flatnonzero(self._frames.starts_word & np.isin(self._path.states, self._gaps))
        for _, group in groupby(extra, self._path.states.__getitem__):
            numbers = self._frames.number[list(group)]
            yield ExtraSpeech(max(seconds(numbers[0]), 0), seconds(numbers[-1]), len(numbers))

    def words(self, script: Sequence[ScriptWord]) -> list[Word | None]:
        frames = self._frames
        found = [(index, own) for index in range(len(script)) if len(own := self._frames_of(index))]
        words: list[Word | None] = [None] * len(script)
        earliest = 0.0
        for chunk, group in groupby(found, lambda item: frames.chunk[item[1][0]]):
            members = list(group)
            in_frames = [
                FrameWord(
                    script[index].text,
                    int(frames.number[own[0]]),
                    int(frames.number[own[-1]]) + 1,
                    math.exp(self._log_probs[index]),
                )
                for index, own in members
            ]
            latest = frames.spans[frames.chunk[members[-1][1][-1]]].end
            in_seconds = timed(in_frames, max(earliest, frames.spans[chunk].start), latest)
            for (index, _), word in zip(members, in_seconds, strict=True):
                words[index], earliest = word, word.end
        return words

    def _frames_of(self, index: int) -> np.ndarray:
        """Where a pause parts a word's sounds, those nearest the rest of its sentence."""
        first, last = np.searchsorted(self._path.states, self._gaps[index : index + 2])
        own = first + np.flatnonzero(self._sounds[first:last])
        pauses = np.diff(self._frames.number[own]) * FRAME_SECONDS > _LONGEST_PAUSE_IN_WORD_SECONDS
        starts_sentence = index == 0 or self._spellings[index - 1].ends_sentence
        return np.split(own, np.flatnonzero(pauses) + 1)[-1 if starts_sentence else 0]


def _with_the_rest(placed: list[Word | None], script: Sequence[ScriptWord], end: float) -> list[Word]:
    """Words that were passed over share what time there is after the word before them."""
    words: list[Word] = []
    for is_missing, group in groupby(placed, lambda word: word is None):
        if not is_missing:
            words += filter(None, group)
            continue
        first, last = len(words), len(words) + len(list(group))
        following = placed[last] if last < len(placed) else None
        latest, room = following.start if following else end, _UNHEARD_WORD_SECONDS * (last - first)
        start = words[-1].end if words else max(latest - room, 0)
        words += spread([word.text for word in script[first:last]], start, min(latest, start + room), 0.0)
    return words


def _segments(words: list[Word], script: Sequence[ScriptWord]) -> Iterator[Segment]:
    first = 0
    for end, (word, following) in enumerate(pairwise(words), 1):
        is_long = following.end - words[first].start > _LONGEST_SEGMENT_SECONDS
        if (
            script[end - 1].ends_sentence
            or following.start - word.end > _PAUSE_BETWEEN_SEGMENTS_SECONDS
            or is_long
        ):
            yield segment_of(tuple(words[first:end]))
            first = end
    yield segment_of(tuple(words[first:]))
