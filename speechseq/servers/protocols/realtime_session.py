"""The settings of a Realtime transcription session, in the shapes of OpenAI's current and beta protocols."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import UNSET, Struct, UnsetType
from numpy.typing import NDArray

from speechseq.defaults import DEFAULT_THRESHOLD, LONGEST_PAUSE_S, SHORTEST_PAUSE_S, Eagerness, PauseChoice
from speechseq.servers.limits import Refusal
from speechseq.servers.session import checked_rate

_PCM_RATE, _G711_RATE = 24_000, 8_000
_BETA_FORMATS = {"pcm16": "audio/pcm", "g711_ulaw": "audio/pcmu", "g711_alaw": "audio/pcma"}
# At OpenAI these send deltas during the speech, and leave the turns to the client.
_LIVE_MODELS = ("gpt-realtime-whisper", "gpt-live-transcribe")
_LOGPROBS = "item.input_audio_transcription.logprobs"


class AudioFormat(Struct, frozen=True):
    type: Literal["audio/pcm", "audio/pcmu", "audio/pcma"] = "audio/pcm"
    rate: int = _PCM_RATE


class RealtimeTranscription(Struct, frozen=True):
    model: str | None = None
    language: str | None = None
    languages: tuple[str, ...] | None = None
    keywords: tuple[str, ...] | None = None
    prompt: str | None = None


class TurnDetection(Struct, frozen=True):
    type: Literal["server_vad", "semantic_vad"] = "server_vad"
    silence_duration_ms: int | None = None
    prefix_padding_ms: int | None = None
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    eagerness: Literal[Eagerness, "auto"] | None = None


class _AudioInput(Struct):
    format: AudioFormat | None = None
    transcription: dict[str, Any] | None = None
    turn_detection: TurnDetection | UnsetType | None = UNSET


class _Audio(Struct):
    input: _AudioInput | None = None


class _Update(Struct):
    type: str = "transcription"
    audio: _Audio | None = None
    include: tuple[str, ...] | UnsetType | None = UNSET
    # The beta protocol has these in place of `audio`.
    input_audio_format: Literal["pcm16", "g711_ulaw", "g711_alaw"] | None = None
    input_audio_transcription: dict[str, Any] | None = None
    turn_detection: TurnDetection | UnsetType | None = UNSET


@dataclass(frozen=True)
class RealtimeSettings:
    format: AudioFormat = field(default_factory=AudioFormat)
    transcription: RealtimeTranscription = field(default_factory=RealtimeTranscription)
    chosen_detection: TurnDetection | UnsetType | None = UNSET
    wants_logprobs: bool = False

    def updated(self, session: object) -> "RealtimeSettings":
        """What an update leaves out stays as it was. Fields that mean nothing here are ignored."""
        try:
            update = msgspec.convert(session, _Update)
            given = (update.audio and update.audio.input) or _beta_input(update)
            changes = given.transcription or {}
            if changes.keys() & {"language", "languages"}:
                changes = {"language": None, "languages": None} | changes
            transcription = msgspec.convert(
                msgspec.structs.asdict(self.transcription) | changes, RealtimeTranscription
            )
        except msgspec.ValidationError as error:
            raise Refusal(f"the session cannot be used: {error!s:.200}", param="session") from error
        if update.type != "transcription":
            raise Refusal(
                'this server only transcribes: the type must be "transcription"', param="session.type"
            )
        detection = given.turn_detection
        settings = replace(
            self,
            format=given.format or self.format,
            transcription=transcription,
            chosen_detection=self.chosen_detection if detection is UNSET else detection,
            wants_logprobs=self.wants_logprobs
            if update.include is UNSET
            else _LOGPROBS in (update.include or ()),
        )
        checked_rate(settings.rate)
        return settings

    @property
    def rate(self) -> int:
        return self.format.rate if self.format.type == "audio/pcm" else _G711_RATE

    @property
    def is_live(self) -> bool:
        return (self.transcription.model or "").startswith(_LIVE_MODELS)

    @property
    def language(self) -> str | None:
        """Of several, the model is left to choose."""
        languages = self.transcription.languages or ()
        return self.transcription.language or (languages[0] if len(languages) == 1 else None)

    @property
    def detection(self) -> TurnDetection | None:
        """None where the client commits each turn."""
        if self.chosen_detection is UNSET:
            return None if self.is_live else TurnDetection()
        return self.chosen_detection

    @property
    def pause(self) -> PauseChoice:
        if (detection := self.detection) is None:
            return LONGEST_PAUSE_S
        if detection.type == "semantic_vad":
            return "auto"
        wanted_ms = 500 if detection.silence_duration_ms is None else detection.silence_duration_ms
        return min(max(wanted_ms, 1000 * SHORTEST_PAUSE_S), 1000 * LONGEST_PAUSE_S) / 1000

    @property
    def threshold(self) -> float:
        given = self.detection.threshold if self.detection else None
        return DEFAULT_THRESHOLD if given is None else given

    @property
    def eagerness(self) -> Eagerness:
        given = self.detection.eagerness if self.detection and self.pause == "auto" else None
        return "medium" if given is None or given == "auto" else given

    @property
    def padding_ms(self) -> int:
        given = self.detection.prefix_padding_ms if self.detection else None
        return 300 if given is None else max(given, 0)

    def describe(self, is_beta: bool) -> dict[str, Any]:
        detection: dict[str, Any] | None = {"type": self.detection.type} if self.detection else None
        if detection and (pause := self.pause) != "auto":
            detection |= {"silence_duration_ms": round(1000 * pause), "prefix_padding_ms": self.padding_ms}
            detection["threshold"] = self.threshold
        elif detection and self.detection and self.detection.eagerness:
            detection["eagerness"] = self.detection.eagerness
        transcription = {k: v for k, v in msgspec.structs.asdict(self.transcription).items() if v is not None}
        shared = {
            "object": "realtime.transcription_session",
            "include": [_LOGPROBS] if self.wants_logprobs else None,
        }
        if is_beta:
            [name] = (name for name, kind in _BETA_FORMATS.items() if kind == self.format.type)
            flat = {"input_audio_format": name, "input_audio_transcription": transcription}
            return shared | flat | {"turn_detection": detection}
        shown = {"type": self.format.type} | ({"rate": self.rate} if self.format.type == "audio/pcm" else {})
        given = {"format": shown, "transcription": transcription, "turn_detection": detection}
        return shared | {"type": "transcription", "audio": {"input": given}}

    def decode(self, audio: bytes) -> bytes | NDArray[np.int16]:
        if self.format.type == "audio/pcm":
            return audio
        return (expand_mu_law if self.format.type == "audio/pcmu" else expand_a_law)(audio)


def _beta_input(update: _Update) -> _AudioInput:
    name = update.input_audio_format
    chosen = msgspec.convert({"type": _BETA_FORMATS[name]}, AudioFormat) if name else None
    return _AudioInput(chosen, update.input_audio_transcription, update.turn_detection)


def expand_mu_law(audio: bytes) -> NDArray[np.int16]:
    """G.711: each byte is inverted, and holds a sign, an exponent of three bits and a mantissa of four."""
    codes = np.frombuffer(audio, np.uint8).astype(np.int16) ^ 0xFF
    sizes = ((((codes & 15) << 3) + 132) << ((codes >> 4) & 7)) - 132
    return np.asarray(np.where(codes & 128, -sizes, sizes), np.int16)


def expand_a_law(audio: bytes) -> NDArray[np.int16]:
    """G.711: every other bit is inverted, and the lowest exponent has no leading one."""
    codes = np.frombuffer(audio, np.uint8).astype(np.int16) ^ 0x55
    exponents, steps = (codes >> 4) & 7, ((codes & 15) << 4) + 8
    sizes = np.where(exponents, (steps + 256) << np.maximum(exponents - 1, 0), steps)
    return np.asarray(np.where(codes & 128, sizes, -sizes), np.int16)
