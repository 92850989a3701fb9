import shutil
import subprocess

import pytest

import speechseq
from export.testbed.language_trials import join, letter_error_rate, list_english, list_foreign
from speechseq.defaults import DEFAULT_MODEL, LANGUAGE_ID_MODEL, TRANSDUCER_MODEL, WHISPER_MODEL
from speechseq.models.families import STORE
from speechseq.progress import no_progress
from tests.support import HELLO, RATE, events_of, final_texts, hiss, run

GERMAN = "Guten Morgen. Wir fahren heute mit dem Zug nach Berlin und besuchen dort unsere Großeltern."


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    """Synthetic."""
    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed")
    path = tmp_path_factory.mktemp("german") / "de.wav"
    subprocess.run(["espeak-ng", "-v", "de", "-w", path, GERMAN], check=True)
    return path


def test_a_model_that_was_named_warns_unless_the_language_is_stated(german, caplog):
    named = speechseq.load(DEFAULT_MODEL, device="cpu")
    [warning] = named.transcribe(german).warnings
    assert "use --language" in warning
    assert "de.wav sounds like" in caplog.text
    assert named.using(language="en").transcribe(german).warnings == ()
    assert named.transcribe(HELLO).warnings == ()


def test_live_captions_say_it_once(recognizer, german, caplog):
    assert len(final_texts(events_of(recognizer.stream(partials=False), HELLO))) == 1
    assert caplog.messages == []
    assert len(final_texts(events_of(recognizer.stream(partials=False), german, hiss(2), german))) > 1
    [message] = caplog.messages
    assert message.startswith("The speech sounds like")


def test_an_archive_gets_no_transcript_where_the_model_cannot_be_had(recognizer, german, tmp_path):
    (cache := tmp_path / "cache").mkdir()
    for name in (DEFAULT_MODEL, LANGUAGE_ID_MODEL):
        folder = STORE.converted(name, "int8", no_progress).path
        (cache / folder.name).symlink_to(folder)
    offline = {"SPEECHSEQ_CACHE": str(cache), "HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "hub")}
    result = run("transcribe", "--plain", "--device=cpu", german, HELLO, "-o", tmp_path / "out", env=offline)
    assert result.returncode == 1
    assert "de.wav sounds like" in result.stderr and "--language en" in result.stderr
    assert [path.name for path in (tmp_path / "out").glob("*.txt")] == ["hello.txt"]


def test_real_accents_and_digits_stay_english(recognizer, corpus, caplog):
    english = list_english("held-out")
    for trial in [*english["learners"][::10], *english["strings of digits"][::3]]:
        assert recognizer.transcribe(trial.samples, sample_rate=RATE).language == "en"
    assert caplog.messages == []


@pytest.mark.large_models
@pytest.mark.parametrize("code", ["de", "it", "ja"])
def test_real_speech_is_read_by_the_model_for_its_language(recognizer, corpus, code):
    trial = join([trial for trial in list_foreign("held-out") if trial.language == code][:4])
    transcript = recognizer.transcribe(trial.samples, sample_rate=RATE)
    assert transcript.language == code
    assert letter_error_rate([trial.text], [transcript.text]) < (12 if code != "ja" else 30)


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

    monkeypatch.setattr("speechseq.pipeline.loading.load_model", refuse)
    with pytest.raises(LookupError, match=model):
        speechseq.load(**settings)


def test_a_model_that_was_named_is_not_replaced():
    with pytest.raises(
        speechseq.SpeechseqError, match=f"does not know German; use --model {TRANSDUCER_MODEL}"
    ):
        speechseq.load(DEFAULT_MODEL, language="de")
