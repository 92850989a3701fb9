"""OpenAI's audio API."""

import math
import zlib
from collections.abc import AsyncGenerator, Sequence
from functools import partial
from itertools import count, product
from statistics import fmean
from string import ascii_uppercase
from typing import Any, cast, get_args

from starlette.datastructures import FormData
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.types import Message, Scope, Send

from speechseq.defaults import Fillers, OutputFormat, Task
from speechseq.formats.voices import split_at_turns
from speechseq.languages import NAMES, UNDETERMINED, code_of, space_between
from speechseq.pipeline.stages import Pipeline
from speechseq.results import Segment, Word
from speechseq.servers.limits import Refusal
from speechseq.servers.models import Models
from speechseq.servers.scheduler import Scheduler
from speechseq.servers.speakers import LARGEST_CLIP_FIELD, read_speaker_fields
from speechseq.servers.tasks import on_thread
from speechseq.servers.uploads import Upload, UploadEndpoint, read_texts
from speechseq.settings import Changes
from speechseq.transcript import Transcript

_FORMATS = ("json", "text", "srt", "verbose_json", "vtt", "diarized_json")
_LEAST_PROBABILITY = 1e-4  # words' probabilities are rounded to this


def model_entry(models: Models, created: int) -> dict[str, Any]:
    return {"id": models.name, "object": "model", "created": created, "owned_by": "speechseq"}


class AudioEndpoint(UploadEndpoint):
    """The field `model` is never read: clients hard-code it, and it must not choose what is loaded."""

    largest_field_bytes = LARGEST_CLIP_FIELD

    def __init__(self, models: Models, scheduler: Scheduler, task: Task) -> None:
        super().__init__(models, scheduler)
        self._task = task

    async def answer(self, form: FormData, upload: Upload, scope: Scope, send: Send) -> None:
        shape = (_choices(form, "response_format", _FORMATS) or ["json"])[-1]
        granularities = _choices(form, "timestamp_granularities", ("word", "segment"))
        streams = _choices(form, "stream", ("true", "false"))[-1:] == ["true"]
        with_logprobs = "logprobs" in read_texts(form, "include")
        if streams and shape not in ("json", "text", "diarized_json"):
            raise Refusal(f"stream=true gives text alone, so it cannot give {shape}", param="stream")
        pipeline = await on_thread(None, partial(self._pipeline, form, shape))
        diarized = _DiarizedSegments(pipeline) if shape == "diarized_json" else None
        if streams:
            events = _events(upload, pipeline, with_logprobs, diarized)
            await self.send_lines(send, "text/event-stream", "data: {}\n\n".format, events)
            return
        transcript = await upload.transcribe(pipeline)
        response: Response
        if shape == "text":
            response = PlainTextResponse(transcript.text + "\n")
        elif shape in ("srt", "vtt"):
            response = PlainTextResponse(transcript.to_format(cast(OutputFormat, shape)))
        else:
            body: dict[str, Any] = {
                "text": transcript.text,
                "usage": {"type": "duration", "seconds": math.ceil(upload.seconds)},
            }
            if shape == "verbose_json":
                temperature = pipeline.settings.temperature
                body |= self._details(transcript, upload.seconds, temperature, "word" in granularities)
            if diarized:
                segments = [diarized.describe(part) for part in split_at_turns(transcript.segments)]
                body |= {"task": self._task, "duration": round(upload.seconds, 3), "segments": segments}
            response = JSONResponse(body | _logprobs(transcript.words, with_logprobs) | _warnings(transcript))
        await response(scope, _unused, send)

    def _pipeline(self, form: FormData, shape: str) -> Pipeline:
        changes: Changes = read_speaker_fields(form, self.models.settings, required=shape == "diarized_json")
        changes["task"] = self._task
        if shape in ("json", "text"):  # they have no place for speakers
            changes["speakers"] = None
        # Of several possible languages, the model chooses, if it knows more than one of them.
        listed = [
            code_of(language) for language in read_texts(form, "language") or read_texts(form, "languages")
        ]
        possible = [code for code in listed if code in self.models.languages] or listed[:1]
        if len(set(possible)) == 1:
            changes["language"] = possible[0]
        # Clients send this to every model, so one that cannot sample ignores it.
        if (temperature := _temperature(form)) is not None and self.models.honours("temperature"):
            changes["temperature"] = temperature
        for fillers in _choices(form, "fillers", get_args(Fillers)):
            changes["fillers"] = cast(Fillers, fillers)
        return self.models.pipeline_for(read_texts(form, "keywords"), **changes)

    def _details(
        self, transcript: Transcript, duration: float, temperature: float, with_words: bool
    ) -> dict[str, Any]:
        language = "en" if self._task == "translate" else transcript.language
        words = [
            {"word": word.word, "start": word.start, "end": word.end} | _speaker(word)
            for word in transcript.words
        ]
        return {
            "task": self._task,
            "language": NAMES.get(language, "unknown"),
            "duration": round(duration, 3),
            "segments": [_segment(*pair, temperature) for pair in enumerate(transcript.segments)],
        } | ({"words": words} if with_words else {})


class _DiarizedSegments:
    """The segments of one reply. OpenAI calls people without a name A, B and so on."""

    def __init__(self, pipeline: Pipeline) -> None:
        names = pipeline.settings.speaker_clips
        self._labels: dict[str | None, str] = {name: name for name in names}
        letters = ("".join(code) for length in count(1) for code in product(ascii_uppercase, repeat=length))
        self._letters, self._numbers = (code for code in letters if code not in names), count()

    def describe(self, segment: Segment) -> dict[str, Any]:
        return {
            "type": "transcript.text.segment",
            "id": f"seg_{next(self._numbers)}",
            "start": segment.start,
            "end": segment.end,
            "text": segment.text,
            "speaker": self._label(segment.speaker),
        }

    def _label(self, speaker: str | None) -> str:
        if speaker not in self._labels:
            self._labels[speaker] = next(self._letters)
        return self._labels[speaker]


async def _events(
    upload: Upload, pipeline: Pipeline, with_logprobs: bool, diarized: _DiarizedSegments | None
) -> AsyncGenerator[dict[str, Any], None]:
    sent, language = "", pipeline.settings.language or UNDETERMINED
    async for advance in upload.advances(pipeline):
        for segment in split_at_turns([advance.segment] if advance.segment else []):
            delta = space_between(sent, segment.text, language) + segment.text
            sent += delta
            event = {"type": "transcript.text.delta", "delta": delta} | _logprobs(
                segment.words, with_logprobs
            )
            if diarized:
                described = diarized.describe(segment)
                yield event | {"segment_id": described["id"]}
                yield described
            else:
                yield event
    done = {"type": "transcript.text.done", "text": sent} | _warnings(upload.transcript)
    yield done | _logprobs(upload.transcript.words, with_logprobs)


def _segment(number: int, segment: Segment, temperature: float) -> dict[str, Any]:
    """Clients require every key. There are no token numbers, and what is not speech gets no segment."""
    text = segment.text.encode()
    return {
        "id": number,
        "seek": round(segment.start * 100),
        "start": segment.start,
        "end": segment.end,
        "text": f" {segment.text}",
        "tokens": [],
        "temperature": temperature,
        "avg_logprob": fmean(map(_logprob, segment.words)),
        "compression_ratio": len(text) / len(zlib.compress(text)),
        "no_speech_prob": 0.0,
    } | _speaker(segment)


def _speaker(said: Word | Segment) -> dict[str, Any]:
    return {"speaker": said.speaker} if said.speaker else {}


def _warnings(transcript: Transcript) -> dict[str, Any]:
    """Our own field. OpenAI's clients keep those that they do not know."""
    return {"warnings": list(transcript.warnings)} if transcript.warnings else {}


def _logprobs(words: Sequence[Word], wanted: bool) -> dict[str, Any]:
    entries = ({"token": w.word, "logprob": _logprob(w), "bytes": list(w.word.encode())} for w in words)
    return {"logprobs": list(entries)} if wanted else {}


def _logprob(word: Word) -> float:
    return math.log(max(word.probability, _LEAST_PROBABILITY))


def _choices(form: FormData, name: str, allowed: Sequence[str]) -> list[str]:
    values = [text.lower() for text in read_texts(form, name)]
    if wrong := [value for value in values if value not in allowed]:
        raise Refusal(f"{name} must be one of {', '.join(allowed)}, not {wrong[0]!r:.40}", param=name)
    return values


def _temperature(form: FormData) -> float | None:
    for text in read_texts(form, "temperature"):
        try:
            if 0 <= (value := float(text)) <= 2:
                return value
        except ValueError:
            pass
        raise Refusal(f"temperature must be a number from 0 to 2, not {text!r:.40}", param="temperature")
    return None


async def _unused() -> Message:
    raise AssertionError("a whole response reads nothing")
