"""A stream's events as those of OpenAI's Realtime protocol, where each turn is an item."""

import math
import secrets
from collections.abc import Iterable, Iterator
from typing import Any

from speechseq.live.events import Event, Final
from speechseq.results import Word
from speechseq.servers.protocols.realtime_session import RealtimeSettings

ServerEvent = dict[str, Any]
_TRANSCRIPTION = "conversation.item.input_audio_transcription"
_LEAST_PROBABILITY = 1e-6


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"


class Items:
    """Times are seconds of all the audio that the client has sent. An item may hold several finals."""

    def __init__(self) -> None:
        self.settings = RealtimeSettings()
        self.offset = 0.0  # at which the present stream began
        self._previous_id: str | None = None
        self.begin(0.0)

    def begin(self, start: float) -> None:
        """Whatever the open item held is dropped."""
        self.start, self._id, self._finals = start, new_id("item"), list[Final]()
        self._has_deltas = False
        self._end: float | None = None  # once it is committed

    def translate(self, events: Iterable[Event]) -> Iterator[ServerEvent]:
        for event in events:
            if event.type == "speech_start":
                self.start = max(self.offset + event.start - self.settings.padding_ms / 1000, self.start)
                yield self._about_buffer("speech_started", audio_start_ms=round(1000 * self.start))
            elif event.type == "commit":
                yield self._delta(" ".join(word.word for word in event.words), event.words)
            elif event.type == "speech_end":
                # It includes the pause. A long step may have gone past that, and into the next turn.
                pause = self.settings.pause
                end = self.offset + min(event.end + (0 if pause == "auto" else pause), event.at)
                yield self._about_buffer("speech_stopped", audio_end_ms=round(1000 * end))
                yield from self.commit(end)
            elif event.type == "final":
                self._finals += [event] if event.text else []
                if self.settings.detection and self._end is not None:
                    yield from self.complete()

    def commit(self, end: float) -> Iterator[ServerEvent]:
        self._end = end
        yield self._about_buffer("committed", previous_item_id=self._previous_id)
        yield self._about_item("added", None)

    def complete(self) -> Iterator[ServerEvent]:
        assert self._end is not None
        if not self._has_deltas:
            yield from (self._delta(final.text, final.words) for final in self._finals)
        text = " ".join(final.text for final in self._finals)
        usage = {"type": "duration", "seconds": round(max(self._end - self.start, 0), 3)}
        words = [word for final in self._finals for word in final.words]
        yield self._about_text("completed", words, transcript=text, usage=usage)
        yield self._about_item("done", text)
        self._previous_id = self._id
        self.begin(self._end)

    def conclude(self, end: float) -> Iterator[ServerEvent]:
        """Words that are still waiting for their commit become a last item."""
        if self._finals:
            if self._end is None:
                yield from self.commit(end)
            yield from self.complete()

    def _delta(self, text: str, words: Iterable[Word]) -> ServerEvent:
        space, self._has_deltas = " " * self._has_deltas, True
        return self._about_text("delta", words, delta=space + text)

    def _about_buffer(self, what: str, **fields: object) -> ServerEvent:
        return {"type": f"input_audio_buffer.{what}", "item_id": self._id, **fields}

    def _about_item(self, what: str, transcript: str | None) -> ServerEvent:
        item = {
            "id": self._id,
            "object": "realtime.item",
            "type": "message",
            "role": "user",
            "status": "completed",
        }
        content = [{"type": "input_audio", "transcript": transcript}]
        kind = f"conversation.item.{what}"
        return {"type": kind, "previous_item_id": self._previous_id, "item": {**item, "content": content}}

    def _about_text(self, what: str, words: Iterable[Word], **fields: object) -> ServerEvent:
        if self.settings.wants_logprobs:
            fields["logprobs"] = [_logprob_of(word) for word in words]
        return {"type": f"{_TRANSCRIPTION}.{what}", "item_id": self._id, "content_index": 0, **fields}


def _logprob_of(word: Word) -> dict[str, Any]:
    logprob = round(math.log(max(word.probability, _LEAST_PROBABILITY)), 4)
    return {"token": word.word, "bytes": list(word.word.encode()), "logprob": logprob}
