"""Wyoming, as Home Assistant speaks it: speech to text and wake words on one port."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from importlib import metadata
from typing import Any

from wyoming import asr, info, wake
from wyoming.error import Error
from wyoming.event import Event, Eventable, async_write_event
from wyoming.ping import Pong

from speechseq.live import events
from speechseq.live.stream import Stream
from speechseq.servers.connections import Link
from speechseq.servers.guard import refusal_for
from speechseq.servers.limits import LARGEST_FRAME, Refusal
from speechseq.servers.models import Models
from speechseq.servers.pacing import FrameThrottle
from speechseq.servers.protocols.wyoming_frames import Form, read_event, texts_in
from speechseq.servers.protocols.wyoming_handover import FORM, Handovers, WakeAudio
from speechseq.servers.scheduler import Scheduler
from speechseq.servers.session import ClientSession
from speechseq.servers.tasks import on_thread, race

_LINGER_SECONDS = 2.0
_AUDIO = ("audio-start", "audio-chunk", "audio-stop")
_BEGINNINGS = ("audio-start", "transcribe", "detect")
_UNASKED = Event("transcribe")  # what audio is for when no request came before it


def description(models: Models) -> info.Info:
    def about(name: str, description: str) -> dict[str, Any]:
        return {
            "name": name,
            "description": description,
            "attribution": info.Attribution(name="speechseq", url=""),
            "installed": True,
            "version": metadata.version("speechseq"),
        }

    model = info.AsrModel(**about(models.name, models.name), languages=list(models.languages))
    phrases = [info.WakeModel(**about(text, text), languages=["en"], phrase=text) for text in models.phrases]
    return info.Info(
        asr=[
            info.AsrProgram(
                **about("speechseq", "Speech to text"), models=[model], supports_transcript_streaming=True
            )
        ],
        wake=[info.WakeProgram(**about("speechseq", "Wake words"), models=phrases)] if phrases else [],
    )


class Connection:
    """One task reads, and answers `describe` at once. Another takes the requests in order."""

    def __init__(
        self,
        models: Models,
        scheduler: Scheduler,
        described: info.Info,
        plain: bool,
        partials: bool,
        handovers: Handovers,
        link: Link,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
    ) -> None:
        self._models, self._scheduler, self._described, self._plain = models, scheduler, described, plain
        self._partials, self._link, self._reader, self._writer = partials, link, reader, writer
        self._patience = scheduler.new_patience("live")
        self._incoming = asyncio.Queue[Event | None](maxsize=4)
        self._handovers = handovers
        self._unread: list[Event | None] = []  # taken from the queue too early

    async def serve(self) -> None:
        try:
            await race(self._take_requests(), self._read())
        except OSError:  # it has left, or reads nothing
            pass
        except Exception as error:
            with suppress(OSError):
                await self._refuse(refusal_for(error, self._scheduler))
        finally:
            self._writer.close()
            if self._writer.transport.get_write_buffer_size():
                self._writer.transport.abort()

    async def _refuse(self, refusal: Refusal) -> None:
        await self._send(Error(str(refusal), refusal.code))
        self._writer.write_eof()
        # Closing with audio unread would reset the connection, and the error could be lost.
        async with asyncio.timeout(_LINGER_SECONDS):
            while await self._reader.read(LARGEST_FRAME):
                pass

    async def _read(self) -> None:
        throttle, awaits_answer, is_detecting = FrameThrottle(), False, False
        while event := await read_event(self._reader):
            await throttle.pass_frame()
            if event.type == "describe":
                await self._send(self._described)
            elif event.type == "ping":
                await self._send(Pong(event.data.get("text")))
            elif event.type in ("transcribe", "detect"):
                is_detecting = event.type == "detect"
            elif event.type in _AUDIO:
                awaits_answer = is_detecting or event.type == "audio-stop"
            # Any event keeps a connection open, but one that is answered must not wait for room.
            if event.type not in ("describe", "ping") or self._incoming.empty():
                await self._incoming.put(event)
        if awaits_answer:  # a client may close only its own side; if it has left, the next write fails
            await self._incoming.put(None)
            await asyncio.Event().wait()

    async def _next(self) -> Event | None:
        if self._unread:
            return self._unread.pop()
        async with self._patience.waiting():
            event = await self._incoming.get()
        self._patience.credit(len(event.payload or b"") if event else 0)
        return event

    async def _next_request(self) -> Event | None:
        """The least rate is only for those who hold a place."""
        self._patience.restore()
        event = await self._next()
        self._patience.restore()
        return event

    async def _send(self, message: Eventable) -> None:
        async with asyncio.timeout(self._scheduler.limits.idle_seconds):
            await async_write_event(message.event(), self._writer)

    async def _take_requests(self) -> None:
        request, event = _UNASKED, await self._next_request()
        while event:
            following = None
            if event.type in ("transcribe", "detect"):
                request = event
            elif event.type in _AUDIO:
                answer = self._detect if request.type == "detect" else self._transcribe
                with self._scheduler.admitted("live"), self._link.in_use():
                    following = await answer(request, event)
            event = following or await self._next_request()

    async def _transcribe(self, request: Event, first: Event) -> Event | None:
        language, context = request.data.get("language"), request.data.get("context")
        finals: list[str] = []
        shown = ""

        async def deliver(news: list[events.Event]) -> None:
            nonlocal shown
            guess = None
            for event in news:
                if isinstance(event, events.Final):
                    finals.append(event.text)
                    guess = ""
                elif isinstance(event, events.Partial):
                    guess = event.text
            # Each chunk replaces the one before.
            if guess is not None and (text := " ".join(filter(None, [*finals, guess]))) != shown:
                await self._send(asr.TranscriptChunk(shown := text))

        async def conclude() -> None:
            await self._send(asr.Transcript(" ".join(filter(None, finals)), context, language))
            await self._send(asr.TranscriptStop())

        captions = await on_thread(None, partial(self._captions, request))
        await self._send(asr.TranscriptStart(context, language))
        # A satellite that reconnects may send audio before its `detect`.
        endings = ("detect",) if request is _UNASKED else ()
        first = await self._prepend_missed_audio(first)
        return await self._listen(first, deliver, conclude, endings, captions=captions)

    async def _prepend_missed_audio(self, first: Event) -> Event:
        """One chunk in place of the first events, with what a wake stream has heard before them."""
        if first.type == "audio-stop" or Form.of(first) != FORM:
            return first
        pcm = bytearray(first.payload or b"" if first.type == "audio-chunk" else b"")

        async def read_beginning(size: int) -> bytes:
            while len(pcm) < size and not self._unread:
                event = await self._next()
                if event and event.type == "audio-chunk" and Form.of(event) == FORM:
                    pcm.extend(event.payload or b"")
                elif event is None or event.type in _AUDIO + _BEGINNINGS:
                    self._unread.append(event)
            return bytes(pcm)

        missed = await self._handovers.claim(self._link.peer, read_beginning)
        return Event("audio-chunk", first.data, missed + pcm)

    def _captions(self, request: Event) -> Stream:
        if not isinstance(language := request.data.get("language") or "", str):
            raise Refusal("language must be a text, as en")
        names = texts_in(request, "transcript_names") + texts_in(request, "transcript_terms")
        expected = self._models.usable(names)
        recognizer = self._models.recognizer_for(expected, language=language, plain=self._plain)
        return recognizer.stream(partials=self._partials, commands=self._models.commands)

    async def _detect(self, request: Event, first: Event) -> Event | None:
        if (detector := self._models.detector) is None:
            raise Refusal("this server has no wake phrase; start it with --wake")
        names = set(texts_in(request, "names") or self._models.phrases)
        if names.isdisjoint(self._models.phrases):
            raise Refusal(f"this server's wake phrases are {', '.join(map(repr, self._models.phrases))}")
        context, has_fired, heard = request.data.get("context"), False, WakeAudio()

        async def deliver(news: list[events.Event]) -> None:
            nonlocal has_fired
            for event in news:
                if isinstance(event, events.Wake) and event.phrase in names:
                    has_fired = True
                    self._handovers.offer(self._link.peer, heard, event.end)
                    await self._send(wake.Detection(event.phrase, round(1000 * event.at), context=context))

        async def conclude() -> None:
            if not has_fired:
                await self._send(wake.NotDetected(context))

        try:
            # For wake words, audio-stop is optional.
            return await self._listen(first, deliver, conclude, _BEGINNINGS, None, detector.stream(), heard)
        finally:
            heard.has_ended.set()

    async def _listen(
        self,
        first: Event,
        deliver: Callable[[list[events.Event]], Awaitable[None]],
        conclude: Callable[[], Awaitable[None]],
        endings: tuple[str, ...],
        captions: Stream | None = None,
        wakes: Stream | None = None,
        heard: WakeAudio | None = None,
    ) -> Event | None:
        """To `audio-stop`, or to one of `endings`, which is returned.

        A command that is cut short gets no transcript, which would be acted on. A last chunk has its words.
        """
        if first.type != "audio-stop":
            async with ClientSession(
                self._scheduler, Form.of(first).rate, deliver, captions, wakes
            ) as session:
                try:
                    last = await self._feed(session, first, endings, heard)
                except Refusal:
                    if captions:
                        await session.salvage()
                    raise
                is_stopped = last is None or last.type == "audio-stop"
                if is_stopped or wakes:
                    await session.finish()
            if not is_stopped:
                return last
            if last is None:
                self._incoming.put_nowait(None)  # the client's side is closed, so no request follows
        await conclude()
        return None

    async def _feed(
        self, session: ClientSession, first: Event, endings: tuple[str, ...], heard: WakeAudio | None
    ) -> Event | None:
        """Gives the event that ended the audio."""
        form, pcm = Form.of(first), bytearray()
        event: Event | None = first
        while event and event.type != "audio-stop":
            if event.type == "audio-chunk":
                if Form.of(event) != form:
                    raise Refusal("the audio's format changed between audio-start and audio-stop")
                pcm += event.payload or b""
                if heard and form == FORM:
                    heard.hear(event.payload or b"")
                await session.put(form.take_rows(pcm))
                if heard is None:  # a wake stream has no end
                    self._scheduler.limits.check_audio(session.seconds)
            elif event is not first and event.type in endings:
                break
            elif event is not first and event.type in _BEGINNINGS:
                raise Refusal(f"{event.type} came before audio-stop")
            event = await self._next()
        return event
