"""The routes that the page alone uses. They change with it, and none of them stores anything."""

from collections.abc import AsyncGenerator, Iterator
from functools import partial
from typing import Any, cast

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.types import Scope, Send
from starlette.websockets import WebSocket

from speechseq.arrays import Floats
from speechseq.audio.samples import as_pcm
from speechseq.audio.units import SAMPLE_RATE
from speechseq.defaults import DEFAULT_RECORDING_ID, Fillers, OutputFormat
from speechseq.formats.cues import USUAL_LAYOUT
from speechseq.formats.saved import read_result
from speechseq.formats.writers import WRITERS, written
from speechseq.live.events import Event
from speechseq.pipeline.stages import Pipeline
from speechseq.servers.limits import MEGABYTE, Refusal
from speechseq.servers.models import Models
from speechseq.servers.protocols.events_api import EventsEndpoint
from speechseq.servers.scheduler import Scheduler
from speechseq.servers.tasks import on_thread
from speechseq.servers.uploads import Upload, UploadEndpoint, read_texts
from speechseq.settings import Changes, parse_speakers

# An hour's result is about 1 MB, and 4 MB once an editor has indented it.
_LARGEST_RESULT_BYTES = 32 * MEGABYTE
# Up to this it ranks with the streams, so live captions can be downloaded as they go on.
_SHORT_RESULT_BYTES = MEGABYTE // 4
# Four hours of fast speech. Breaking them into cues is one turn's work.
_MOST_WORDS = 60_000
# Counted before the JSON is parsed, which for tiny values takes thirty times their size.
_MOST_COMMAS = 20 * _MOST_WORDS
# Cues cost most where the words crowd into no time. A paragraph may be pasted into a short line, though.
_MOST_CROWDED_WORDS, _MOST_WORDS_PER_SECOND = 2000, 20
_NO_SPEAKERS = "none"
_SOUND_BYTES_PER_TURN = 60 * SAMPLE_RATE * 2


def page_routes(models: Models, scheduler: Scheduler) -> list[BaseRoute]:
    async def describe(request: Request) -> Response:
        settings = models.settings
        setup = {
            "model": models.name,
            "formats": [*WRITERS, "rttm"],
            "hotwords": models.honours("hotwords"),
            "speakers": settings.speakers or _NO_SPEAKERS,
            "fillers": settings.fillers,
            "phrases": models.phrases,
            "upload_megabytes": scheduler.limits.upload_megabytes,
        }
        return JSONResponse(setup, headers={"Cache-Control": "no-store"})

    async def check_phrases(request: Request) -> Response:
        with scheduler.admitted("live"):
            warnings = await on_thread(
                None, partial(models.check_phrases, request.query_params.getlist("wake"))
            )
        return JSONResponse({"warnings": warnings})

    return [
        Route("/page/setup", describe),
        Route("/page/phrases", check_phrases),
        Route("/page/transcript", TranscriptEndpoint(models, scheduler), methods=["POST"]),
        Route("/page/sound", SoundEndpoint(models, scheduler), methods=["POST"]),
        Route("/page/written", WriterEndpoint(models, scheduler), methods=["POST"]),
        WebSocketRoute("/page/listen", CaptionsEndpoint(models, scheduler)),
    ]


class TranscriptEndpoint(UploadEndpoint):
    """OpenAI's stream has neither progress nor words."""

    async def answer(self, form: FormData, upload: Upload, scope: Scope, send: Send) -> None:
        await self.send_lines(send, "application/x-ndjson", "{}\n".format, self._lines(form, upload))

    async def _lines(self, form: FormData, upload: Upload) -> AsyncGenerator[dict[str, Any], None]:
        pipeline = await on_thread(None, partial(self._pipeline, form))
        async for advance in upload.advances(pipeline):
            segment = advance.segment and advance.segment.to_dict()
            yield {"seconds": advance.seconds, "duration": upload.duration, "segment": segment}
        result = upload.transcript.to_dict()
        yield {"end": {name: value for name, value in result.items() if name not in ("text", "segments")}}

    def _pipeline(self, form: FormData) -> Pipeline:
        changes: Changes = {}
        for speakers in read_texts(form, "speakers"):
            changes["speakers"] = None if speakers == _NO_SPEAKERS else parse_speakers(speakers)
        for fillers in read_texts(form, "fillers"):
            changes["fillers"] = cast(Fillers, fillers)  # the settings check it
        return self.models.pipeline_for(read_texts(form, "hotword"), **changes)


class SoundEndpoint(UploadEndpoint):
    """What the recogniser hears of a file that the browser cannot play, as 16-bit PCM."""

    async def answer(self, form: FormData, upload: Upload, scope: Scope, send: Send) -> None:
        headers = [(b"content-type", b"application/octet-stream"), (b"cache-control", b"no-store")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        blocks, has_more = iter(upload), True
        while has_more:
            pcm, _ = await upload.compute(partial(_decode_some, blocks))
            has_more = len(pcm) >= _SOUND_BYTES_PER_TURN
            await send({"type": "http.response.body", "body": pcm, "more_body": has_more})


class WriterEndpoint(UploadEndpoint):
    """A corrected result in one of the command's formats."""

    async def answer(self, form: FormData, upload: Upload, scope: Scope, send: Send) -> None:
        file, format = cast(UploadFile, form["file"]), cast(OutputFormat, str(form.get("format"))[:20])
        if len(content := await file.read(_LARGEST_RESULT_BYTES + 1)) > _LARGEST_RESULT_BYTES:
            raise Refusal(
                f"the upload is larger than a transcript can be ({len(content) // MEGABYTE} MB)", 413
            )
        name = str(form.get("name", DEFAULT_RECORDING_ID))[:255]
        is_short = len(content) <= _SHORT_RESULT_BYTES
        async with self.scheduler.short_file_turn() if is_short else self.scheduler.file_turn():
            text, _ = await self.scheduler.compute(partial(_rewrite, content, format, name))
        # Half a surrogate pair is valid in JSON, but not in UTF-8.
        response = PlainTextResponse(text.encode(errors="replace"), headers={"Cache-Control": "no-store"})
        await send({"type": "http.response.start", "status": 200, "headers": response.raw_headers})
        await send({"type": "http.response.body", "body": response.body})

    def inspect(self, upload: Upload) -> None:
        """It is not audio."""


class CaptionsEndpoint(EventsEndpoint):
    """Says how far it has heard, also in silence, so the page can tell a stall and knows what to resend."""

    salvages = False  # the page sends that utterance again, whole

    async def deliver(self, socket: WebSocket, events: list[Event]) -> None:
        await super().deliver(socket, events)
        await socket.send_json({"type": "heard", "at": round(socket.state.session.heard_seconds, 3)})


def _decode_some(blocks: Iterator[Floats]) -> bytes:
    pcm = bytearray()
    while len(pcm) < _SOUND_BYTES_PER_TURN and (block := next(blocks, None)) is not None:
        pcm += as_pcm(block)
    return bytes(pcm)


def _rewrite(content: bytes, format: OutputFormat, recording_id: str) -> str:
    too_long = Refusal(f"the upload has more than {_MOST_WORDS:,} words", 413)
    if content.count(b",") > _MOST_COMMAS:
        raise too_long
    result = read_result(content, "the upload")
    words = sum(max(len(s.words), len(s.text.split()), 1) for s in result.segments)
    if words > _MOST_WORDS:
        raise too_long
    seconds = max((segment.end for segment in result.segments), default=0)
    if format in ("srt", "vtt") and words > _MOST_CROWDED_WORDS + _MOST_WORDS_PER_SECOND * seconds:
        raise Refusal(f"the upload has {words:,} words in {seconds:g} s, which subtitles cannot show")
    return written(result, format, USUAL_LAYOUT, recording_id)
