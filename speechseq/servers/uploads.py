"""An uploaded file, from the request's body to its segments."""

import json
import math
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, aclosing, nullcontext
from functools import partial
from itertools import chain
from typing import IO, Any, cast

from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile
from speechseq.audio.units import SAMPLE_RATE
from speechseq.errors import AudioError
from speechseq.pipeline.stages import Pipeline
from speechseq.pipeline.transcription import Advance, End, transcribe_all
from speechseq.servers.guard import GONE, error_body, refusal_for
from speechseq.servers.limits import Refusal
from speechseq.servers.models import Models
from speechseq.servers.scheduler import Scheduler
from speechseq.servers.tasks import Result, SlicedWork, race
from speechseq.settings import MOST_HOTWORDS
from speechseq.transcript import Transcript

_MOST_FIELDS = MOST_HOTWORDS + 100
_PLAYLISTS = (b"#EXTM3U", b"ffconcat", b"[playlist]")
SHORT_FILE_SECONDS = 30  # a voice agent's utterance; up to this, a file ranks with the streams
# Hours of silence, or of damage, can be decoded on the way to one chunk. That gives up its turn this often.
SLICE_SECONDS = 0.25
_SLICE_WAIT_SHARE = 0.1


class _WatchedFile:
    """Calls back before each read, and ends early if the answer is no."""

    def __init__(self, file: IO[bytes], may_go_on: Callable[[], bool]) -> None:
        self._file, self._may_go_on = file, may_go_on

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def read(self, size: int = -1) -> bytes:
        return self._file.read(size) if self._may_go_on() else b""


class Upload:
    """`transcript` is complete once `advances` has ended."""

    def __init__(self, file: IO[bytes], scheduler: Scheduler) -> None:
        self.name = "the upload"
        self.duration: float | None = None  # as the header states it
        self.seconds = 0.0  # as decoded so far
        self.transcript = Transcript(())
        self.warnings: tuple[str, ...] = ()
        self.is_abandoned = False
        self._file, self._scheduler = file, scheduler
        self._work: SlicedWork[Any] | None = None

    def open(self) -> None:
        """Finds most bad audio without waiting for a turn."""
        # Only for the message: it is `AudioFile` that keeps FFmpeg from following any reference.
        if self._file.read(64).removeprefix(b"\xef\xbb\xbf").lstrip().startswith(_PLAYLISTS):
            raise Refusal("the upload is a playlist; send the audio itself", param="file")
        self._file.seek(0)
        # In short blocks, since a turn can end only between two.
        audio = AudioFile(cast(IO[bytes], _WatchedFile(self._file, self._pause_if_due)), block_seconds=2)
        audio.name = "the upload"
        self._audio, self._decoded = audio, iter(audio)
        self._first = next(self._decoded)
        self.duration = audio.duration
        self._scheduler.limits.check_audio(self.duration or 0)

    def __iter__(self) -> Iterator[Floats]:
        for block in chain([self._first], self._decoded):
            if not self._pause_if_due():
                raise AudioError("the client has left")
            self.seconds += len(block) / SAMPLE_RATE
            self._scheduler.limits.check_audio(self.seconds)
            yield block
        self.warnings = self._audio.warnings

    async def compute(self, work: Callable[[], Result], starts_at_once: bool = False) -> tuple[Result, float]:
        """Work that reads this upload, in as many turns as it needs. Also gives the seconds taken."""
        self._work = sliced = SlicedWork(self._scheduler.threads, work)
        spent = 0.0
        try:
            while not sliced.is_done:
                is_first = not sliced.is_under_way
                async with nullcontext() if is_first and starts_at_once else self._turn(is_first):
                    began = time.monotonic()
                    await sliced.advance(SLICE_SECONDS)
                    spent += time.monotonic() - began
        finally:
            if sliced.is_under_way:
                self.is_abandoned = True
                await sliced.advance(math.inf)
            self._work = None
        return sliced.result(), spent

    def _turn(self, is_first: bool) -> AbstractAsyncContextManager[None]:
        # A header may state no length, or a false one.
        if max(self.duration or 0, self.seconds) <= SHORT_FILE_SECONDS:
            return self._scheduler.short_file_turn()
        return self._scheduler.file_turn(1 if is_first else _SLICE_WAIT_SHARE)

    def _pause_if_due(self) -> bool:
        """On the decoding thread. Gives whether the client still wants the result."""
        if self._work and not self.is_abandoned:
            self._work.pause_if_due()
        return not self.is_abandoned

    async def advances(self, pipeline: Pipeline) -> AsyncGenerator[Advance, None]:
        updates, read_to = transcribe_all(pipeline, [self], nbest=1), 0.0
        while True:
            update, spent = await self.compute(lambda: next(updates))
            reached = max(self.seconds if isinstance(update, End) else update.seconds, read_to)
            self._scheduler.metrics.count("file", reached - read_to, spent)
            read_to = reached
            if isinstance(update, End):
                break
            yield update
        if update.error:
            raise update.error
        self.transcript = update.transcript

    async def transcribe(self, pipeline: Pipeline) -> Transcript:
        async for _ in self.advances(pipeline):
            pass
        return self.transcript


class UploadEndpoint(ABC):
    """Holds a place for the file from its first byte to its answer, or until its client leaves."""

    largest_field_bytes = 65_536

    def __init__(self, models: Models, scheduler: Scheduler) -> None:
        self.models, self.scheduler = models, scheduler

    @abstractmethod
    async def answer(self, form: FormData, upload: Upload, scope: Scope, send: Send) -> None: ...

    def inspect(self, upload: Upload) -> None:
        """On a thread, before the answer."""
        upload.open()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, self._within_limits(receive))
        self.scheduler.limits.check_upload(int(request.headers.get("content-length", 0)))
        with self.scheduler.admitted("file"):
            async with request.form(
                max_files=1, max_fields=_MOST_FIELDS, max_part_size=self.largest_field_bytes
            ) as form:
                if not isinstance(file := form.get("file"), UploadFile):
                    raise Refusal("send the audio as the file 'file' of a multipart form", param="file")
                upload = Upload(file.file, self.scheduler)
                await race(self._open_and_answer(form, upload, scope, send), _until_gone(receive, upload))

    async def send_lines(
        self, send: Send, media_type: str, frame: Callable[[str], str], items: AsyncGenerator[Any, None]
    ) -> None:
        """Each item as JSON. The status has gone by then, so an error is the last item."""

        async def write(text: str, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": text.encode(), "more_body": more})

        headers = [(b"content-type", media_type.encode()), (b"cache-control", b"no-store")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        try:
            async with aclosing(items):
                async for item in items:
                    await write(frame(json.dumps(item)))
        except GONE:
            raise
        except Exception as error:
            await write(frame(json.dumps(error_body(refusal_for(error, self.scheduler)))))
        await write("", more=False)

    async def _open_and_answer(self, form: FormData, upload: Upload, scope: Scope, send: Send) -> None:
        await upload.compute(partial(self.inspect, upload), starts_at_once=True)
        await self.answer(form, upload, scope, send)

    def _within_limits(self, receive: Receive) -> Receive:
        patience, size = self.scheduler.new_patience("file"), 0

        async def limited() -> Message:
            nonlocal size
            async with patience.waiting():
                message = await receive()
            patience.credit(arrived := len(message.get("body", b"")))
            self.scheduler.limits.check_upload(size := size + arrived)
            return message

        return limited


def read_texts(form: FormData, name: str) -> list[str]:
    values = form.getlist(name) + form.getlist(f"{name}[]")
    return [value.strip() for value in values if isinstance(value, str) and value.strip()]


async def _until_gone(receive: Receive, upload: Upload) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    upload.is_abandoned = True
