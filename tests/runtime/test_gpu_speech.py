"""The real models on an NVIDIA card, as a user calls them."""

import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import speechseq
from speechseq.defaults import DEFAULT_MODEL, LANGUAGE_ID_MODEL
from speechseq.models.gpu_check import check_gpu
from speechseq.models.tagger.model import CardTagger, load_tagger
from speechseq.progress import no_progress
from speechseq.runtime.devices import why_no_onnx_cuda
from speechseq.training.tasks import run_task
from tests.support import HELLO, HELLO_TEXT, RATE, WAKE, WAKE_TEXT, WEATHER, WEATHER_TEXT, silence, sound
from tests.two_voices import conversation

pytestmark = [pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device"), pytest.mark.slow]
needs_onnx = pytest.mark.skipif(bool(why_no_onnx_cuda()), reason="onnxruntime-gpu is not installed")
TEXTS = {HELLO: HELLO_TEXT, WAKE: WAKE_TEXT, WEATHER: WEATHER_TEXT}


@pytest.fixture(scope="module")
def on_gpu(card_backend):
    return speechseq.load(device="cuda", backend=card_backend, plain=True)


def test_files(on_gpu):
    assert [result.text for result in on_gpu.transcribe_many(list(TEXTS) * 8)] == list(TEXTS.values()) * 8


def test_a_long_file_has_the_words_and_times_of_the_cpu(on_gpu, recognizer):
    samples = sound(*[part for path in list(TEXTS) * 6 for part in (path, silence(0.7))])
    actual, expected = (one.transcribe(samples, sample_rate=RATE).words for one in (on_gpu, recognizer))
    assert [word.word for word in actual] == [word.word for word in expected]
    np.testing.assert_allclose([word.start for word in actual], [word.start for word in expected], atol=0.17)


def test_streams_side_by_side(on_gpu):
    def follow(path):
        return " ".join(event.text for event in on_gpu.listen(path) if event.type == "final")

    with ThreadPoolExecutor(9) as pool:
        assert list(pool.map(follow, list(TEXTS) * 3)) == list(TEXTS.values()) * 3


def test_a_wake_phrase_and_its_command(on_gpu):
    detector = speechseq.WakeDetector("hey computer", recognizer=on_gpu, then_transcribe=True)
    events = list(detector.listen(WAKE))
    assert [event.type for event in events].count("wake") == 1
    assert events[-1].text == "turn on the kitchen lights"
    assert not list(detector.listen(HELLO))


def test_whisper(card_backend):
    whisper = speechseq.load(LANGUAGE_ID_MODEL, device="cuda", backend=card_backend, plain=True)
    assert whisper.transcribe(WEATHER).text.lower().replace(",", "").strip(".") == WEATHER_TEXT


@needs_onnx
def test_the_tagger():
    words = [HELLO_TEXT.split(), (WAKE_TEXT + " " + WEATHER_TEXT).split()] * 4
    on_card = load_tagger(cuda=True)
    assert isinstance(on_card, CardTagger)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda some: on_card.tag(some, [0.0] * (len(some) - 1)), words))
    for some, actual in zip(words, results, strict=True):
        np.testing.assert_allclose(actual, load_tagger().tag(some, [0.0] * (len(some) - 1)), atol=0.15)


@needs_onnx
def test_speakers_and_readable_text_need_no_help_from_the_cpu(speaker_model, caplog):
    recognizer = speechseq.load(speakers="auto", speaker_model=speaker_model)
    transcript = recognizer.transcribe(conversation()[0], sample_rate=RATE)
    first, second, third = (turn.speaker for turn in transcript.turns)
    assert first == third != second
    assert transcript.text.startswith(HELLO_TEXT.capitalize() + ".")
    assert recognizer.pipeline.model.engines[0].cuda
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_doctor():
    assert "of its frames agree" in check_gpu(DEFAULT_MODEL)


@pytest.mark.parametrize("method", ["adapters", "top", "all"])
def test_training_teaches_a_word(tiny, tmp_path, method):
    lines = (json.dumps({"audio": str(HELLO), "text": text}) + "\n" for text in ("b c", "b d"))
    (tmp_path / "manifest.jsonl").write_text("".join(lines))
    flags = {"data": tmp_path / "manifest.jsonl", "model": str(tiny), "device": "cuda", "method": method}
    run_task(
        None, flags | {"steps": 30, "learning_rate": 0.01}, tmp_path / "new", no_progress, time.monotonic()
    )
    before, after = (
        speechseq.load(model, device="cpu", plain=True).score(HELLO, "b c")
        for model in (tiny, tmp_path / "new")
    )
    assert after > before + 10
