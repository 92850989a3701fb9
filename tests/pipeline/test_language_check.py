import shutil
import subprocess

import pytest

import speechseq
from speechseq.defaults import DEFAULT_MODEL, TRANSDUCER_MODEL, WHISPER_MODEL
from tests.support import HELLO, sound

GERMAN = "Guten Morgen. Wir fahren heute mit dem Zug nach Berlin und besuchen dort unsere Großeltern."


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")
def test_synthetic_german_gets_a_warning_unless_the_language_is_stated(recognizer, tmp_path, caplog):
    subprocess.run(["espeak-ng", "-v", "de", "-w", path := tmp_path / "de.wav", GERMAN], check=True)
    readable = recognizer.using(plain=False)
    [warning] = readable.transcribe(path).warnings
    assert "speechseq transcribe --language" in warning
    assert "de.wav sounds like" in caplog.text
    assert readable.using(language="en").transcribe(path).warnings == ()
    assert readable.transcribe(HELLO).warnings == ()


def test_real_german_is_named(recognizer, corpus):
    clips = sorted((corpus.DATA / "speech/languages/de").iterdir())[:3]
    [warning] = recognizer.using(plain=False).transcribe(sound(*clips), sample_rate=16_000).warnings
    assert "sounds like German" in warning and "--language de'" in warning


@pytest.mark.parametrize(
    ("settings", "model"),
    [
        ({"language": "en-GB"}, DEFAULT_MODEL),
        ({"language": "German"}, TRANSDUCER_MODEL),
        ({"language": "ja"}, WHISPER_MODEL),
        ({"language": "de", "task": "translate"}, WHISPER_MODEL),
    ],
)
def test_the_language_picks_the_model(monkeypatch, settings, model):
    def refuse(names, *_):
        raise LookupError(*names)

    monkeypatch.setattr("speechseq.recognizer.load_model", refuse)
    with pytest.raises(LookupError, match=model):
        speechseq.load(**settings)


def test_a_model_that_was_named_is_not_replaced():
    with pytest.raises(
        speechseq.SpeechseqError, match=f"does not know German; use --model {TRANSDUCER_MODEL}"
    ):
        speechseq.load(DEFAULT_MODEL, language="de")
