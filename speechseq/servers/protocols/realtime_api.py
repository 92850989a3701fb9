"""OpenAI's Realtime protocol, for transcription sessions."""

import base64
from collections.abc import Iterable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, Literal

import msgspec
from starlette.types import Receive, Scope, Send
from starlette.websockets import WebSocket

from speechseq.errors import SpeechseqError
from speechseq.live.events import Event
from speechseq.live.stream import Stream
from speechseq.recognizer import Recognizer
from speechseq.servers.guard import error_body, refusal_for
from speechseq.servers.limits import LARGEST_APPEND_BYTES, LARGEST_FRAME, MEGABYTE, Refusal, as_refusal
from speechseq.servers.models import Models
from speechseq.servers.protocols.realtime_items import Items, ServerEvent, new_id
from speechseq.servers.protocols.realtime_session import RealtimeSettings
from speechseq.servers.protocols.sockets import Place, SocketEndpoint, until_gone
from speechseq.servers.scheduler import Scheduler
from speechseq.servers.session import ClientSession
from speechseq.servers.tasks import on_thread, race

_LONGEST_ID = 512


class _Append(msgspec.Struct):
    type: Literal["input_audio_buffer.append"]
    audio: str
    event_id: str | None = None


class RealtimeEndpoint(SocketEndpoint):
    subprotocol = "realtime"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self.scheduler.admitted("realtime"):
            await super().__call__(scope, receive, send)

    async def converse(self, socket: WebSocket) -> None:
        async with AsyncExitStack() as sessions:
            client = RealtimeClient(socket, self.models, self.scheduler, sessions)
            await client.describe("created")
            while True:
                frame: bytes | dict[str, Any] = {}
                try:
                    await client.obey(frame := await self._wait_for_event(socket, client))
                except SpeechseqError as error:
                    if as_refusal(error).status != 400:
                        await race(client.conclude(), until_gone(socket))  # what was said before it
                        raise
                    # As at OpenAI, a mistake in one event leaves the session open.
                    await _send(socket, [_error_event(refusal_for(error, self.scheduler), frame)])

    async def explain(self, socket: WebSocket, refusal: Refusal) -> None:
        await _send(socket, [_error_event(refusal, {})])

    def read_large_frame(self, text: str) -> dict[str, Any]:
        """Without building what an append does not have, which could take gigabytes."""
        try:
            return msgspec.structs.asdict(msgspec.json.decode(text, type=_Append))
        except (msgspec.DecodeError, RecursionError) as error:
            most = f"{LARGEST_FRAME // MEGABYTE} MB"
            raise Refusal(f"only an input_audio_buffer.append can be larger than {most}") from error

    async def _wait_for_event(self, socket: WebSocket, client: "RealtimeClient") -> bytes | dict[str, Any]:
        """An agent sends nothing while its user is muted or listening. That costs it only its place."""
        place: Place = socket.state.place
        try:
            return await self.next_frame(socket)
        except Refusal as refusal:
            if refusal.code != "idle" or not place.is_held:
                raise
        await client.end_stream()
        place.leave()
        return await self.next_frame(socket)


class RealtimeClient:
    """A commit, a clear, a new setting or a long quiet ends the stream, and the next audio begins another."""

    def __init__(
        self, socket: WebSocket, models: Models, scheduler: Scheduler, sessions: AsyncExitStack
    ) -> None:
        self._socket, self._models, self._scheduler, self._sessions = socket, models, scheduler, sessions
        self._id, self._items, self._recognizer = new_id("sess"), Items(), Recognizer(models.pipeline)
        self._is_beta = "realtime=v1" in socket.headers.get("openai-beta", "")
        self._session: ClientSession | None = None
        self._seconds = 0.0  # of all the audio
        self._has_audio = False  # since the client last committed or cleared

    async def obey(self, frame: bytes | dict[str, Any]) -> None:
        if isinstance(frame, bytes):
            raise Refusal("audio goes as base64 in input_audio_buffer.append, not in binary frames")
        match kind := frame.get("type"):
            case "input_audio_buffer.append":
                await self._append(_audio_of(frame))
            case "input_audio_buffer.commit":
                await self._commit()
            case "input_audio_buffer.clear":
                await self._clear()
            case "session.update" | "transcription_session.update":
                await self._update(frame.get("session"))
                self._is_beta |= kind == "transcription_session.update"
                await self.describe("updated", kind.partition(".")[0])
            case _:
                raise Refusal(
                    f"this server only transcribes, and has no event {kind!r:.60}; it has session.update and "
                    "input_audio_buffer.append, .commit and .clear",
                    param="type",
                )

    async def describe(self, what: str, noun: str | None = None) -> None:
        noun = noun or ("transcription_session" if self._is_beta else "session")
        session = {"id": self._id, **self._items.settings.describe(self._is_beta)}
        await _send(self._socket, [{"type": f"{noun}.{what}", "session": session}])

    async def end_stream(self) -> None:
        if session := self._session:
            self._session = None
            await session.finish()
            await self._sessions.aclose()

    async def conclude(self) -> None:
        """Before we close. The client will have no chance to commit."""
        if self._session:
            await self._session.salvage()
        await _send(self._socket, self._items.conclude(self._seconds))

    async def _update(self, session: object) -> None:
        if (settings := self._items.settings.updated(session)) != self._items.settings:
            recognizer = await on_thread(None, partial(self._recognizer_for, settings))
            await self.end_stream()
            self._items.settings, self._recognizer = settings, recognizer

    def _recognizer_for(self, settings: RealtimeSettings) -> Recognizer:
        keywords = self._models.usable(settings.transcription.keywords or ())
        return self._models.recognizer_for(keywords, language=settings.language)

    def _new_stream(self) -> Stream:
        settings = self._items.settings
        return self._recognizer.stream(
            pause=settings.pause,
            partials=settings.is_live,
            activity=bool(settings.detection),
            threshold=settings.threshold,
            eagerness=settings.eagerness,
        )

    async def _append(self, audio: bytes) -> None:
        settings = self._items.settings
        if not audio:
            return
        if not (place := self._socket.state.place).is_held:
            await self._scheduler.wait_for_place()
            place.take()
        if self._session is None:
            stream = await on_thread(None, self._new_stream)
            session = ClientSession(self._scheduler, settings.rate, self._deliver, stream)
            self._session, self._items.offset = (
                await self._sessions.enter_async_context(session),
                self._seconds,
            )
        await self._session.put(samples := settings.decode(audio))
        self._seconds += len(samples) / (2 if isinstance(samples, bytes) else 1) / settings.rate
        self._has_audio = True
        if not settings.detection:  # its text is kept until the commit
            self._scheduler.limits.check_audio(self._seconds - self._items.start)

    async def _commit(self) -> None:
        items = self._items
        if not self._has_audio:
            message = "the input audio buffer is empty, so there is nothing to commit"
            raise Refusal(message, code="input_audio_buffer_commit_empty")  # clients know it, and go on
        self._has_audio = False
        if items.settings.detection:
            began = items.start
            await self.end_stream()  # commits any turn that is open
            if items.start > began:
                return
        await _send(self._socket, items.commit(self._seconds))
        await self.end_stream()
        await _send(self._socket, items.complete())

    async def _clear(self) -> None:
        if self._session and self._items.settings.detection:
            await self._session.caught_up()  # turns that have ended are no longer in the buffer
        await self._sessions.aclose()
        self._session, self._has_audio = None, False
        self._items.begin(self._seconds)
        await _send(self._socket, [{"type": "input_audio_buffer.cleared"}])

    async def _deliver(self, events: list[Event]) -> None:
        await _send(self._socket, self._items.translate(events))


async def _send(socket: WebSocket, events: Iterable[ServerEvent]) -> None:
    for event in list(events):  # all at once, so that no other task finds an item half changed
        await socket.send_json({"event_id": new_id("event"), **event})


def _audio_of(frame: dict[str, Any]) -> bytes:
    try:
        audio = base64.b64decode(frame["audio"], validate=True)
    except (KeyError, TypeError, ValueError) as error:
        raise Refusal("audio must be text in base64", param="audio") from error
    if len(audio) > LARGEST_APPEND_BYTES:
        raise Refusal(f"an append takes up to {LARGEST_APPEND_BYTES // MEGABYTE} MiB of audio", param="audio")
    return audio


def _error_event(refusal: Refusal, frame: bytes | dict[str, Any]) -> ServerEvent:
    cause = frame.get("event_id") if isinstance(frame, dict) else None
    event_id = cause[:_LONGEST_ID] if isinstance(cause, str) else None
    return {"type": "error", "error": {**error_body(refusal)["error"], "event_id": event_id}}
