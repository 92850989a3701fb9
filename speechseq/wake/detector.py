"""The wake-word detector that users hold."""

from collections.abc import Iterable

from speechseq.audio.units import SAMPLE_RATE
from speechseq.defaults import DEFAULT_SENSITIVITY, DEFAULT_STEP
from speechseq.errors import SpeechseqError
from speechseq.live.captions import Captioner
from speechseq.live.listening import Listening, Source
from speechseq.live.stream import Listener, Stream
from speechseq.recognizer import Recognizer, load
from speechseq.wake.phrases import Phrase, letters_of
from speechseq.wake.spotter import Spotter

# Even the extremes of sensitivity neither demand a perfect score nor accept anything at all.
_LOWEST_THRESHOLD, _HIGHEST_THRESHOLD = 0.25, 0.98


class WakeDetector:
    """Gives one `wake` event for each time one of the typed phrases is spoken.

    A higher `sensitivity` (0 to 1) misses less and fires falsely more. Without a `recognizer`, the
    default one is loaded.
    """

    def __init__(
        self,
        phrases: str | Iterable[str],
        *,
        sensitivity: float = DEFAULT_SENSITIVITY,
        recognizer: Recognizer | None = None,
    ) -> None:
        texts = distinct_phrases([phrases] if isinstance(phrases, str) else phrases)
        if not 0 <= sensitivity <= 1:
            raise SpeechseqError(f"sensitivity must be from 0 to 1, not {sensitivity}")
        self._threshold = min(_LOWEST_THRESHOLD**sensitivity, _HIGHEST_THRESHOLD)
        self._reader = (recognizer or load())._reader
        self._phrases = [Phrase(text, self._reader.vocabulary) for text in texts]

    def stream(
        self, sample_rate: int = SAMPLE_RATE, *, step: float = DEFAULT_STEP, captions: bool = False
    ) -> Stream:
        """For audio that you feed yourself. With `captions`, their events come too, on the same clock."""
        listeners: list[Listener] = [Spotter(self._reader.runner, self._phrases, self._threshold)]
        if captions:
            listeners.append(Captioner(self._reader))
        return Stream(listeners, self._reader.bands, sample_rate, step)

    def listen(self, source: Source, *, sample_rate: int | None = None, captions: bool = False) -> Listening:
        """For a microphone, a recording, or any iterable of blocks at `sample_rate`."""
        return Listening(lambda rate: self.stream(rate, captions=captions), source, sample_rate)


def distinct_phrases(texts: Iterable[str]) -> list[str]:
    """Checks each phrase, without a model. Of two spellings of one phrase, the first is kept."""
    by_letters: dict[str, str] = {}
    for text in texts:
        by_letters.setdefault(letters_of(text), text)
    if not by_letters:
        raise SpeechseqError("give at least one phrase")
    return list(by_letters.values())
