"""The stage that gives each word its speaker, and the pass over the audio that comes before it."""

import io
import logging
from bisect import bisect_right
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile
from speechseq.audio.sources import Recording
from speechseq.audio.spooled import SpooledRecording
from speechseq.audio.units import SAMPLE_RATE
from speechseq.errors import AudioError, SpeechseqError
from speechseq.models.speakers.diarizer import Diarizer
from speechseq.pipeline.drafts import Draft, Stage
from speechseq.results import Turn, Word
from speechseq.settings import Settings, SpeakerClip

AnyWord = TypeVar("AnyWord", bound=Word)
Result = TypeVar("Result")
Report = TypeVar("Report")
Speakers = tuple[Turn, ...]  # of one recording

_CLIP_SECONDS = 60  # the rest of a clip is not read
_SPOOLED_SECONDS = 60  # in one step
# The recogniser's words and the diarizer's turns are only timed this well.
_TOLERANCE_SECONDS = 0.05
_log = logging.getLogger(__name__)


class SpeakerAttribution(Stage):
    def __init__(self, turns: Sequence[Turn]) -> None:
        # Where the recogniser hears words and the diarizer nobody, somebody spoke all the same.
        self._turns = sorted(turns, key=lambda turn: turn.start) or [Turn(0, 0, "Speaker 1")]
        self._starts = [turn.start for turn in self._turns]
        self._open_turns: list[list[Turn]] = [[]]  # once so many have begun
        for turn in self._turns:
            reach = turn.start - _TOLERANCE_SECONDS
            self._open_turns.append([*(other for other in self._open_turns[-1] if other.end >= reach), turn])

    def process(self, words: list[Draft]) -> list[Draft]:
        return [self.attribute(word) for word in words]

    def attribute(self, word: AnyWord) -> AnyWord:
        """To the turn that covers most of it, or else the nearest. Of two at once, the longer wins."""
        near = self._find_near(word)
        shared = [min(turn.end, word.end) - max(turn.start, word.start) for turn in near]
        least = max(shared) - _TOLERANCE_SECONDS
        candidates = (turn for turn, seconds in zip(near, shared, strict=True) if seconds >= least)
        longest = max(candidates, key=lambda turn: turn.end - turn.start)
        middle = (word.start + word.end) / 2
        voices = sum(turn.start <= middle < turn.end for turn in near)
        return replace(word, speaker=longest.speaker, overlap=voices > 1)

    def _find_near(self, word: Word) -> list[Turn]:
        """The turns that touch it, and the nearest on each side."""
        begun = bisect_right(self._starts, word.start)
        latest = max([word.end, *self._starts[begun : begun + 1]]) + _TOLERANCE_SECONDS
        return self._open_turns[begun] + self._turns[begun : bisect_right(self._starts, latest)]


class TurnFinder:
    """For any number of recordings. Its generators yield the share that is done after each short step."""

    def __init__(self, diarizer: Diarizer, settings: Settings) -> None:
        self._diarizer, self._settings = diarizer, settings
        self._voices: dict[str, Floats] = {}

    def learn_voices(self) -> Generator[float, None, None]:
        for name, clip in self._settings.speaker_clips.items():
            if name not in self._voices:
                steps = self._diarizer.learn_voice(_read_clip(name, clip))
                if (voice := (yield from report_steps(steps, lambda _: 0.0))) is None:
                    raise SpeechseqError(f"the clip for {name} needs a second of one voice; 5 to 10 are best")
                self._voices[name] = voice

    def find(self, recording: Recording, spool: SpooledRecording) -> Generator[float, None, Speakers]:
        """The recording is left in `spool`, since a pipe cannot be read again."""
        yield from self.learn_voices()
        reported = 0.0
        for seconds in spool.fill(recording):
            if seconds >= reported + _SPOOLED_SECONDS:
                reported = seconds
                yield 0.0
        count = self._settings.speakers
        turns = yield from self._diarizer.diarize(
            spool, count if isinstance(count, int) else None, self._voices
        )
        found = {turn.speaker for turn in turns}
        if found and (unheard := [name for name in self._voices if name not in found]):
            _log.warning("Nobody in %s sounds like %s", recording.name, names := " or ".join(unheard))
            spool.warnings += (f"Nobody in the recording sounds like {names}.",)
        return turns


def run_to_end(steps: Generator[float, None, Result]) -> Result:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            result: Result = end.value
            return result


def report_steps(
    steps: Generator[float, None, Result], report: Callable[[float], Report]
) -> Generator[Report, None, Result]:
    """As `yield from`, with each share of the work turned into a report."""
    with closing(steps):
        while True:
            try:
                share = next(steps)
            except StopIteration as end:
                result: Result = end.value
                return result
            yield report(share)


def _read_clip(name: str, clip: SpeakerClip) -> Floats:
    blocks, length = [np.zeros(0, np.float32)], 0
    try:
        for block in AudioFile(io.BytesIO(clip) if isinstance(clip, bytes) else Path(clip).expanduser()):
            blocks.append(block)
            if (length := length + len(block)) >= _CLIP_SECONDS * SAMPLE_RATE:
                break
    except AudioError as error:  # not as one, since no recording is to blame and each would fail alike
        raise SpeechseqError(f"the clip for {name} cannot be read: {error}") from error
    return np.concatenate(blocks)


def with_speaker_stages(stages: Sequence[Stage], turns: Sequence[Turn]) -> list[Stage]:
    return [SpeakerAttribution(turns), *stages]


def list_turns(speakers: Speakers | None) -> tuple[Turn, ...]:
    """Once every word has been through the stages."""
    return speakers or ()
