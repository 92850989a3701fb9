"""What the server accepts, and how it says no."""

from dataclasses import dataclass

from speechseq.errors import DeviceError, SpeechseqError

MEGABYTE = 2**20
LARGEST_FRAME = MEGABYTE
LARGEST_APPEND_BYTES = 15 * MEGABYTE  # of audio, as at OpenAI
LARGEST_APPEND_FRAME_BYTES = 32 * MEGABYTE  # with room for base64, and for JSON that escapes its slashes
SAMPLE_RATES = range(8_000, 192_001)
MOST_TYPED_PHRASES = 10
LONGEST_PHRASE = 100
_SPARE_CONNECTIONS = 64


@dataclass(frozen=True)
class Limits:
    upload_megabytes: float = 200
    audio_minutes: float = 240
    idle_seconds: float = 60
    streams: int = 16
    files: int = 8
    min_rate: int = 500  # bytes a second
    stop_seconds: float = 60
    connections: int | None = None  # on each port
    quiet_seconds: float = 3600  # for a Realtime session that has given up its place

    @property
    def most_connections(self) -> int:
        return self.connections or self.streams + self.files + _SPARE_CONNECTIONS

    @property
    def most_sessions(self) -> int:
        """Of Realtime. Quiet ones hold no place, and must leave connections for other clients."""
        return max(self.most_connections * 3 // 4, self.streams)

    def check_upload(self, size: int) -> None:
        if size > self.upload_megabytes * MEGABYTE:
            raise Refusal(f"the upload is larger than {self.upload_megabytes:g} MB (--max-upload)", 413)

    def check_audio(self, seconds: float) -> None:
        if seconds > self.audio_minutes * 60:
            raise Refusal(f"the audio is longer than {self.audio_minutes:g} minutes (--max-audio)", 413)


class Refusal(SpeechseqError):
    """An error with its HTTP status, which the other protocols put in their own terms."""

    def __init__(
        self, message: str, status: int = 400, param: str | None = None, code: str | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.param = status, param
        self.code = code or _CODES.get(status, "invalid_request")


def stopping() -> Refusal:
    return Refusal("the server is stopping", 503)


def as_refusal(error: SpeechseqError) -> Refusal:
    if isinstance(error, Refusal):
        return error
    return Refusal(str(error), 500 if isinstance(error, DeviceError) else 400)


_CODES = {
    401: "invalid_api_key",
    403: "forbidden",
    404: "not_found",
    408: "idle",
    413: "too_large",
    429: "busy",
    500: "internal_error",
    503: "stopping",
}
