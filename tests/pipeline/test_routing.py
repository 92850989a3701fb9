"""Which model gets which speech. The networks are planted: each language is a tone of its own pitch."""

import logging
from itertools import cycle

import numpy as np
import pytest

from speechseq import ModelError, Recognizer
from speechseq.audio.sources import AudioArray
from speechseq.audio.units import FRAME
from speechseq.decoding.words import FrameWord
from speechseq.defaults import TRANSDUCER_LANGUAGES, TRANSDUCER_MODEL, WHISPER_MODEL
from speechseq.languages import UNDETERMINED
from speechseq.models.families import STORE
from speechseq.models.multilingual import LanguageModels
from speechseq.models.protocol import Hypothesis, Model
from speechseq.pipeline.stages import Pipeline
from speechseq.pipeline.transcription import End, transcribe_all
from speechseq.settings import Settings
from tests.support import RATE, silence

_WORD_FRAMES = 4
# "accent" is English that the English model is unsure of, and that the identifier takes for German.
# "mumble" is a few letters of English, of which it is somewhat unsure.
HERTZ = {"en": 400, "de": 800, "ja": 1200, "accent": 1600, "mumble": 2000}
ENGLISH = "we are taking the early train home today".split()  # noqa: SIM905
SAID = {
    "en": ENGLISH,
    "accent": ENGLISH,
    "mumble": ["ok"] * 8,
    "de": "wir fahren heute mit dem zug nach hause".split(),  # noqa: SIM905
    "ja": list("今日は電車で帰る"),
}


def speak(*languages, pause_s=0.8):
    """A sentence of eight words in each."""
    times = np.arange(8 * _WORD_FRAMES * FRAME) / RATE
    swell = np.abs(np.sin(np.pi * times * RATE / (_WORD_FRAMES * FRAME)))
    tones = [0.3 * swell * np.sin(2 * np.pi * HERTZ[language] * times) for language in languages]
    parts = [part for tone in tones for part in (silence(pause_s), tone)]
    return np.concatenate([*parts, silence(pause_s)]).astype(np.float32)


def find_words(samples):
    """The first frame and the language of each."""
    frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
    loud = np.flatnonzero(np.abs(frames).max(axis=1) > 0.05)[::_WORD_FRAMES]
    pitches = np.abs(np.fft.rfft(frames[loud])).argmax(axis=1) * RATE / FRAME
    return [
        (int(frame), min(HERTZ, key=lambda name: abs(HERTZ[name] - pitch)))
        for frame, pitch in zip(loud, pitches, strict=True)
    ]


def find_language(samples):
    spoken = [language for _, language in find_words(samples)]
    return max(spoken, key=spoken.count)


class Planted(Model):
    """Outside the languages that it knows, it writes nonsense, and is unsure of it."""

    default_beam, honours, punctuates = 10, frozenset({"hotwords"}), False

    def __init__(self, name, settings, languages, names_language=False):
        self.languages, self._names_language = languages, names_language
        super().__init__(name, [], settings)

    def encode(self, chunk):
        return find_words(chunk.samples)

    def decode(self, chunk, encoded, nbest=1, language=None):
        texts, words = {name: cycle(said) for name, said in SAID.items()}, []
        for frame, spoken in encoded:
            is_known = spoken.replace("accent", "en").replace("mumble", "en") in self.languages
            is_sure = is_known and not (spoken == "accent" and self.languages == ("en",))
            start = chunk.frames.start + frame
            text = next(texts[spoken]) if is_known else "blah"
            probability = 0.7 if spoken == "mumble" else 0.98 if is_sure else 0.3
            words.append(FrameWord(text, start, start + _WORD_FRAMES - 1, probability))
        language = self.assumed_language
        if self._names_language and language == UNDETERMINED:
            language = find_language(chunk.samples).replace("accent", "en")
        return Hypothesis(words, language, is_speech=bool(words))


class Hub:
    """Stands in for the identifier, and for the loading of the large models."""

    def __init__(self):
        self.identified, self.loaded, self.is_reachable = 0, [], True

    def identify(self, samples):
        self.identified += 1
        language = find_language(samples).replace("accent", "de").replace("mumble", "en")
        return {code: 0.998 if code == language else 0.001 for code in ("en", "de", "ja")}

    def load(self, name, settings):
        if not self.is_reachable:
            raise ModelError(f"model {name}: the hub cannot be reached")
        self.loaded.append(name)
        if name == TRANSDUCER_MODEL:
            return Planted(name, settings, tuple(TRANSDUCER_LANGUAGES))
        return Planted(name, settings, ("en", "de", "ja"), names_language=True)


@pytest.fixture
def hub(monkeypatch):
    monkeypatch.setattr(STORE, "find_cached", lambda *_: None)
    monkeypatch.setattr(STORE, "has_original", lambda _: False)
    return Hub()


@pytest.fixture
def routing_pipeline(hub):
    english = Planted("english", Settings(plain=True), ("en",))
    return Pipeline(english, languages=LanguageModels(lambda: hub, hub.load))


@pytest.fixture
def routing(routing_pipeline):
    return Recognizer(routing_pipeline)


def read(recognizer, *languages, **options):
    return recognizer.transcribe(speak(*languages, **options), sample_rate=RATE)


def words_of(transcript):
    return [word.word for segment in transcript.segments for word in segment.words]


def test_english_costs_no_other_network(routing, hub):
    transcript = read(routing, "en", "en")
    assert (words_of(transcript), transcript.language) == (ENGLISH * 2, "en")
    assert (hub.identified, hub.loaded) == (0, [])


@pytest.mark.parametrize(
    ("language", "model", "size"), [("de", TRANSDUCER_MODEL, "2.5 GB"), ("ja", WHISPER_MODEL, "1 GB")]
)
def test_another_language_goes_to_its_model_which_is_said_once(routing, hub, caplog, language, model, size):
    for _ in range(2):
        transcript = read(routing, language, language, pause_s=2)
        assert (words_of(transcript), transcript.language) == (SAID[language] * 2, language)
    [message] = caplog.messages
    assert f"{model} (a download of {size})" in message
    assert hub.loaded == [model]


@pytest.mark.parametrize("pause_s", [0.8, 2])
@pytest.mark.parametrize("spoken", ["en de de", "de en de", "de de en", "en de en en", "de " * 9 + "en"])
def test_each_sentence_of_a_mixed_recording_is_written_once_in_its_language(routing, spoken, pause_s):
    transcript = read(routing, *(languages := spoken.split()), pause_s=pause_s)
    assert words_of(transcript) == [word for language in languages for word in SAID[language]]
    assert transcript.language == max(languages, key=languages.count)
    starts = [word.start for segment in transcript.segments for word in segment.words]
    assert starts == sorted(starts)


def test_speech_that_has_proved_english_is_checked_less_and_another_language_is_still_found(routing, hub):
    read(routing, "de")  # since so long a recording would start no download for one sentence
    transcript = read(routing, *["mumble"] * 40, "de", "en", pause_s=2)
    assert words_of(transcript) == SAID["mumble"] * 40 + SAID["de"] + ENGLISH
    assert hub.identified < 10


def test_one_other_language_can_follow_another(routing):
    assert words_of(read(routing, "de", "ja", "de", pause_s=2)) == SAID["de"] + SAID["ja"] + SAID["de"]


def test_an_accent_that_fools_the_identifier_stays_with_the_english_model(routing):
    transcript = read(routing, "accent", "accent", pause_s=2)
    assert (words_of(transcript), transcript.language, transcript.warnings) == (ENGLISH * 2, "en", ())
    assert {word.probability for segment in transcript.segments for word in segment.words} == {0.3}


def test_without_the_model_there_is_an_error_and_the_next_recording_is_read(routing_pipeline, routing, hub):
    hub.is_reachable = False
    with pytest.raises(ModelError, match=f"sounds like German.*{TRANSDUCER_MODEL}.*--language en"):
        read(routing, "de")
    recordings = [AudioArray(speak(*[language] * 3, pause_s=2), RATE) for language in ("de", "en")]
    updates = list(transcribe_all(routing_pipeline, recordings, 1))
    german, english = (update for update in updates if isinstance(update, End))
    assert german.error and not german.transcript.segments
    assert not english.error and words_of(english.transcript) == ENGLISH * 3


def test_a_stated_language_is_not_checked(routing, hub):
    assert words_of(read(routing.using(language="en"), "de")) == ["blah"] * 8
    assert (hub.identified, hub.loaded) == (0, [])


def test_a_frozen_recogniser_warns_and_loads_nothing(routing_pipeline, hub, caplog):
    assert not read(Recognizer(routing_pipeline.freeze()), "de", "de", pause_s=2).warnings
    assert caplog.text.count("name its language with --language") == 1 and not hub.identified
    routing_pipeline.languages.load_identifier()  # as the server does at its start
    [warning] = read(Recognizer(routing_pipeline.freeze()), "de", "de", pause_s=2).warnings
    assert "sounds like German" in warning and "--language de" in warning
    assert hub.loaded == []


def test_settings_that_the_other_model_lacks_are_named(routing, caplog):
    with caplog.at_level(logging.WARNING):
        assert words_of(read(routing.using(hotwords=["Tokyo"]), "ja")) == SAID["ja"]
    assert "without the settings that it lacks: hotwords" in caplog.text
