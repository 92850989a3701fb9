"""Recordings whose channels are read apart, such as the two sides of a call."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import get_args

from speechseq.audio.decoding import AudioFile
from speechseq.audio.inspection import Inspection
from speechseq.audio.sources import AudioArray
from speechseq.defaults import Channels
from speechseq.errors import AudioError, SpeechseqError
from speechseq.languages import UNDETERMINED
from speechseq.pipeline.bleed import Meter, without_bleed
from speechseq.pipeline.stages import Pipeline
from speechseq.pipeline.transcription import Advance, End, transcribe_all
from speechseq.results import Segment
from speechseq.transcript import Transcript


def transcribe_channels(
    pipeline: Pipeline, recordings: Iterable[AudioFile | AudioArray], nbest: int, channels: Channels
) -> Iterator[Advance | End]:
    """As `transcribe_all`. The segments of split channels come last, in order of their starts."""
    if channels not in get_args(Channels):
        raise SpeechseqError(f"channels must be {' or '.join(get_args(Channels))}, not {channels!r}")
    if channels == "mix":
        yield from transcribe_all(pipeline, recordings, nbest)
        return
    if pipeline.settings.speakers:
        raise SpeechseqError("speakers are found in the mix, so they cannot be combined with split channels")
    for recording in recordings:
        try:
            yield from _apart(pipeline, recording, nbest)
        except AudioError as error:
            yield End(error, Transcript((), UNDETERMINED))


def _apart(pipeline: Pipeline, recording: AudioFile | AudioArray, nbest: int) -> Iterator[Advance | End]:
    spoken, done, warnings = Counter[str](), 0, list[str]()
    with recording.channels() as channels:
        duration, meters = recording.duration or 0, [Meter(channel) for channel in channels]
        heard: list[list[Segment]] = [[] for _ in channels]
        for update in transcribe_all(pipeline, meters, nbest):
            if isinstance(update, Advance):
                if update.segment:
                    heard[done].append(replace(update.segment, channel=done + 1))
                yield Advance(recording, (done * duration + update.seconds) / len(channels), None)
                continue
            if update.error:
                raise update.error
            done += 1
            warnings += update.transcript.warnings
            spoken[update.transcript.language] += sum(len(item.text) for item in update.transcript.segments)
    inspection = Inspection(recording.name)
    own = without_bleed(heard, [meter.levels for meter in meters], pipeline.has_marks, inspection.warn)
    segments = sorted(chain.from_iterable(own), key=lambda segment: segment.start)
    warnings += inspection.warnings
    for segment in segments:
        yield Advance(recording, duration, segment)
    language, distinct = max(spoken, key=spoken.__getitem__), dict.fromkeys([*recording.warnings, *warnings])
    yield End(None, Transcript(tuple(segments), language, warnings=tuple(distinct)))
