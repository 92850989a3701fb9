"""What happens around a GPU, with the CPU in its place."""

import shutil
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import speechseq
from export.testbed.workloads import random_features, report_whole_job
from speechseq.defaults import LANGUAGE_ID_MODEL
from speechseq.models.families import STORE
from speechseq.models.gpu_check import check_gpu
from speechseq.models.loading import load_helper
from speechseq.models.parakeet.card_encoder import CardEncoder
from speechseq.models.parakeet.network import load_network
from speechseq.models.whisper.language_id import LanguageIdentifier
from speechseq.pipeline.loading import load_pipeline
from speechseq.progress import no_progress
from speechseq.runtime import scheduling
from speechseq.runtime.batching import BatchQueue, round_batch_size
from speechseq.runtime.onnx_session import OnnxSession
from speechseq.runtime.pool import SessionPool
from speechseq.runtime.scheduling import encode_in_order
from speechseq.runtime.session import DeviceMemoryError, reporting_card_errors
from speechseq.store.checkpoint import Checkpoint
from tests.networks import onnx_encoder, torch_card_encoder
from tests.runtime.fake_card import FakeCard, _Binding
from tests.servers.serving import END, Served, frames_of
from tests.support import HELLO, ROOT, WAKE, WEATHER, sound, wait_for

NAME = "test/tiny"


@pytest.fixture
def on_cpu(tiny_exports):
    return onnx_encoder(tiny_exports["float32"])


@pytest.fixture
def card(monkeypatch):
    return FakeCard(monkeypatch)


@pytest.fixture
def on_card(tiny_exports, card):
    return onnx_encoder(tiny_exports["float32"], cuda=True)


@pytest.fixture
def offline(tiny_exports, tmp_path, monkeypatch):
    """Puts these precisions into an empty cache. It gives the names that the hub is then asked for."""
    asked = []

    def refuse(name, *_):
        asked.append(name)
        raise speechseq.ModelError("it could not be downloaded")

    def fill(*precisions):
        for precision in precisions:
            shutil.copytree(tiny_exports[precision].path, tmp_path / f"test--tiny.{precision}")
        return asked

    monkeypatch.setenv("SPEECHSEQ_CACHE", str(tmp_path))
    monkeypatch.setattr("speechseq.store.hub.find_shared", lambda *_: None)
    monkeypatch.setattr("speechseq.store.hub.look_up", refuse)
    monkeypatch.setattr("speechseq.store.cache.Store._is_stale", lambda *_: False)
    return fill


def assert_as_on_the_cpu(on_cpu, chunks, results):
    for chunk, log_probs in zip(chunks, results, strict=True):
        np.testing.assert_allclose(log_probs, on_cpu.encode([chunk])[0], atol=1e-3)


def test_batches_grow_from_one_chunk(on_card, card, monkeypatch):
    monkeypatch.setattr(scheduling, "monotonic", lambda: 0)
    on_card.pool.batch_frames, read = 640, count(1)
    jobs = ((next(read), chunk) for chunk in random_features([40] * 200))
    results = encode_in_order(on_card, jobs)
    assert (next(results)[0], next(read)) == (1, 2)
    assert len(list(results)) == 199
    assert [size for size, _ in card.shapes[:7]] == [1, 2, 4, 8, 16, 16, 16]


def test_audio_that_comes_slowly_is_not_held_back(on_card, card, monkeypatch):
    monkeypatch.setattr(scheduling, "monotonic", count(step=10).__next__)
    list(encode_in_order(on_card, enumerate(random_features([40] * 9))))
    assert card.shapes == [(1, 40)] * 9


def test_the_card_meets_few_shapes_and_padding_changes_nothing(on_card, on_cpu, card):
    assert sorted({round_batch_size(size) for size in range(1, 33)}) == [1, 2, 3, 4, 6, 8, 12, 16, 24, 32]
    chunks = random_features([1, 7, 40, 41, 77, 399])
    for given in (*([chunk] for chunk in chunks), chunks[:5]):
        assert_as_on_the_cpu(on_cpu, given, on_card.encode(given))
    assert set(card.shapes) == {(1, 40), (1, 80), (1, 400), (6, 80)}
    card.shapes.clear()
    ours = theirs = None
    for features, advance in zip(random_features([5, 21, 150, 18, 30]), [0, 7, 140, 4, 29], strict=True):
        actual, ours = on_card.step(features, ours, advance)
        expected, theirs = on_cpu.step(features, theirs, advance)
        np.testing.assert_allclose(actual, expected, atol=1e-3)
    assert set(card.shapes) == {(1, 16), (1, 32), (1, 160)}


def test_a_batch_that_does_not_fit_is_halved(on_card, on_cpu, card):
    card.room_frames, chunks = 200, random_features(range(25, 41))
    assert_as_on_the_cpu(on_cpu, chunks, on_card.encode(chunks))
    on_card.encode(chunks[:8])
    assert [size for size, _ in card.shapes] == [16, 8, *[4] * 6]
    with pytest.raises(speechseq.DeviceError, match=r"out of memory.*--device cpu"):
        on_card.encode(random_features([300]))


def test_the_tensors_of_torchs_failed_call_are_freed():
    held = []

    def fail():
        held.append(weakref.ref(activations := torch.zeros(3)))
        raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to allocate {len(activations)} GiB")

    with pytest.raises(DeviceMemoryError) as caught, reporting_card_errors(True):
        fail()
    assert (caught.value.__cause__ is not None, held[0]()) == (True, None)


@pytest.fixture(params=["float32", "float16", "torch"])
def on_either_engine(request, tiny, tiny_exports, card):
    if request.param == "torch":
        return torch_card_encoder(load_network(Checkpoint(tiny))), 1e-3
    return onnx_encoder(tiny_exports[request.param], cuda=True), 1e-3 if request.param == "float32" else 0.05


def test_streams_share_a_batch_each_with_its_own_cache(on_either_engine, on_cpu, monkeypatch):
    (on_card, tolerance), random, sizes = on_either_engine, np.random.default_rng(0), []
    ours, theirs, together = [None] * 5, [None] * 5, on_card._step_together
    for turn in range(6):
        counts = random.integers(2, 90, 5)
        counts[0] = 300 if turn == 2 else counts[0]  # too long to be padded beside a full cache
        advances, features = [0, *map(int, random.integers(0, counts[1:]))], random_features(counts)
        monkeypatch.setattr(on_card.steps, "_is_busy", True)
        monkeypatch.setattr(
            on_card, "_step_together", lambda steps: sizes.append(len(steps)) or together(steps)
        )
        with ThreadPoolExecutor(5) as pool:
            results = pool.map(on_card.step, features, ours, advances)
            wait_for(lambda: on_card.steps.depth == 5)
            on_card.steps._run([], list)  # the batch that they waited for
        actual, ours = zip(*results, strict=True)
        expected, theirs = zip(*map(on_cpu.step, features, theirs, advances), strict=True)
        np.testing.assert_allclose(np.concatenate(actual), np.concatenate(expected), atol=tolerance)
        assert [state.frames for state in ours] == [state.frames for state in theirs]
    assert (sizes.count(5), max(state.frames for state in ours)) == (6, 128)


def test_the_probe_gets_the_same_values_from_a_card(on_either_engine, on_cpu):
    (on_card, tolerance), chunks = on_either_engine, np.stack(random_features([12] * 5))
    for actual, expected in zip(
        *(e.encode_with_values(chunks, (1, 0)) for e in (on_card, on_cpu)), strict=True
    ):
        np.testing.assert_allclose(actual, expected, atol=tolerance)


def test_only_the_best_tokens_are_kept(on_either_engine):
    on_card, chunks = on_either_engine[0], random_features([9, 30])
    for best, whole in zip(on_card.keeping(3).encode(chunks), on_card.encode(chunks), strict=True):
        kept = best > -30
        assert (kept.sum(axis=1) == 3).all()
        np.testing.assert_array_equal(best[kept], whole[kept])
        np.testing.assert_array_equal(np.sort(best)[:, -3:], np.sort(whole)[:, -3:])


@pytest.mark.parametrize("settings", [{}, {"beam": 1}, {"hotwords": ["cab"]}])
def test_a_file_sends_no_state_and_gets_only_what_the_search_needs(tiny_exports, card, monkeypatch, settings):
    monkeypatch.setattr("speechseq.models.protocol.is_spoken", lambda *_: True)  # random weights are unsure
    load = partial(speechseq.load, tiny_exports["float32"].path, plain=True, non_word_cost=0, **settings)
    assert load(device="cuda").transcribe(HELLO).text == load(device="cpu").transcribe(HELLO).text != ""
    [names] = card.bound
    assert not any("." in name for name in names)
    assert ("log_probs" in names) == ("hotwords" in settings)  # which use more tokens than this model has


@pytest.mark.parametrize("name", ["ctc-format-1", "transducer-format-2"])
def test_the_graphs_of_earlier_releases_can_be_rewritten_for_a_card(name):
    path = ROOT / "tests/store/stored" / name
    [engine] = (on_cpu := load_pipeline(path, device="cpu", plain=True, threads=1).model).engines
    session = OnnxSession(engine.kind.read_card_graph(path / "model.onnx", engine.config), 1, folder=path)
    rewritten, ours, theirs = CardEncoder(engine.config, SessionPool(lambda _: session, 1, 1000)), None, None
    for advance in (7, 15, 0):
        features = np.random.default_rng(advance).standard_normal((128, engine.config.mel_bands), np.float32)
        actual, ours = rewritten.step(features, ours, advance)
        expected, theirs = on_cpu.encoder.step(features, theirs, advance)
        np.testing.assert_allclose(actual, expected, atol=1e-3)
    np.testing.assert_allclose(
        rewritten.encode([features])[0], on_cpu.encoder.encode([features])[0], atol=0.1
    )


def test_a_long_file_shares_each_batch_with_whoever_waits():
    queue, batches = BatchQueue(len), []
    file, step = ([np.full(1, letter) for letter in letters] for letters in ("abcde", "s"))

    def encode(batch):
        batches.append("".join(chunk[0] for chunk in batch))
        if len(batches) == 1:
            stream.append(pool.submit(queue.encode, step, encode, 2))
            wait_for(lambda: queue.depth == 2)
        return batch

    with ThreadPoolExecutor() as pool:
        stream = []
        assert (queue.encode(file, encode, 2), stream[0].result()) == (file, step)
    assert batches == ["ab", "cs", "de"]


def test_the_server_batches_streams_and_uploads_together(tiny_exports, card, monkeypatch):
    monkeypatch.setattr("speechseq.models.protocol.is_spoken", lambda *_: True)  # random weights are unsure
    batching = load_pipeline(tiny_exports["float32"].path, device="cuda", plain=True, non_word_cost=0)
    recognizer = speechseq.Recognizer(batching)
    files = [path.read_bytes() for path in (HELLO, WAKE, WEATHER)]
    with Served(recognizer) as served, ThreadPoolExecutor(8) as pool:

        def read(file):
            """With times, since random weights write nearly the same for any audio."""
            return served.upload(file, response_format="srt").text

        alone = list(map(read, files))
        card.shapes.clear()
        card.is_open.clear()
        uploads = [pool.submit(read, files[0])]
        wait_for(lambda: card.shapes)
        uploads += [pool.submit(read, file) for file in files[1:]]
        streams = [pool.submit(served.listen, "", *frames_of(HELLO), END) for _ in range(4)]
        try:
            wait_for(lambda: batching.model.pool.queue.depth == 2 and len(card.shapes) > 1)
        finally:
            card.is_open.set()
        assert [upload.result() for upload in uploads] == alone
        assert "error" not in {event["type"] for stream in streams for event in stream.result()}
        assert len(set(alone)) == 3
        assert max(size for size, _ in card.shapes) >= 2


def test_a_failure_of_the_card_is_the_servers_and_it_serves_on(tiny_exports, card, caplog):
    recognizer = speechseq.load(tiny_exports["float32"].path, device="cuda", plain=True, non_word_cost=0)
    with Served(recognizer) as served:
        card.error = "CUDNN_STATUS_EXECUTION_FAILED"
        assert served.upload().status_code == 500
        card.error = None
        assert served.upload().status_code == 200
        served.server.scheduler.metrics.refusals.clear()
    assert "the GPU failed (CUDNN_STATUS_EXECUTION_FAILED)" in caplog.text


def test_offline_auto_uses_the_int8_that_is_there(offline, card, caplog):
    offline("int8")
    assert not load_pipeline(NAME, plain=True).model.engines[0].cuda
    assert "Using the CPU although" in caplog.text
    with pytest.raises(speechseq.DeviceError, match=r"could not be downloaded.*--precision float16"):
        speechseq.load(NAME, device="cuda", plain=True)


def test_offline_the_cpu_makes_do_with_float16(offline, caplog):
    offline("float16")
    assert speechseq.load(NAME, device="cpu", plain=True, non_word_cost=0).transcribe(HELLO).text
    assert "in float16, which is slower" in caplog.text


def test_nothing_is_downloaded_for_a_card_without_a_driver(offline, card, caplog, capsys):
    asked, card.has_driver = offline("int8"), False
    speechseq.load(NAME, plain=True)
    assert (asked, "check the driver" in caplog.text, capsys.readouterr().out) == ([], True, "")


@pytest.mark.parametrize(("cached", "is_on_card"), [(["int8", "float16"], True), (["int8"], False)])
def test_a_helper_follows_the_model_onto_the_card(offline, tiny_exports, card, caplog, cached, is_on_card):
    offline(*cached)
    [beside] = load_pipeline(tiny_exports["float16"].path, device="cuda", plain=True).model.engines
    engine = load_helper(NAME, lambda engine: engine, beside, 1, no_progress)
    assert engine.cuda == is_on_card
    assert ("runs on the CPU" in caplog.text) != is_on_card


def loads_on_card(**options):
    return load_pipeline(NAME, plain=True, **options).model.engines[0].cuda


@pytest.mark.parametrize("cached", [["float16"], ["float16", "int8"]])
def test_a_new_card_is_tried_once_and_again_after_a_change_of_driver(offline, monkeypatch, cached):
    asked, card = offline(*cached), FakeCard(monkeypatch, is_new=True)
    assert loads_on_card() and card.shapes
    card.shapes.clear()
    assert loads_on_card() and not card.shapes
    monkeypatch.setattr("speechseq.models.card_trial.describe_cards", lambda: "a newer driver")
    assert loads_on_card() and card.shapes
    assert asked == []


def test_a_card_that_fails_its_trial_is_left_until_doctor_passes_it(offline, monkeypatch, caplog):
    offline("float16", "int8")
    (card := FakeCard(monkeypatch, is_new=True)).is_faulty = True
    assert not loads_on_card()
    card.is_faulty, calls = False, len(card.shapes)
    assert not loads_on_card() and len(card.shapes) == calls
    assert caplog.text.count("0% of its frames agree with the CPU's, which is too few") == 2
    with pytest.raises(speechseq.DeviceError, match=r"failed its trial.*'speechseq doctor'"):
        loads_on_card(device="cuda")
    check_gpu(NAME)
    assert loads_on_card()


def test_a_trial_finds_a_fault_that_only_streams_would_meet(offline, monkeypatch, caplog):
    offline("float16", "int8")
    FakeCard(monkeypatch, is_new=True)
    monkeypatch.setattr(
        _Binding,
        "bind_ortvalue_input",
        lambda self, name, value: self.bind_cpu_input(name, -9 * value.numpy()),
    )
    assert not loads_on_card()
    assert "computes cached steps wrongly" in caplog.text


def test_a_card_that_is_full_is_tried_again(offline, monkeypatch):
    offline("float16", "int8")
    (card := FakeCard(monkeypatch, is_new=True)).room_frames = 1
    assert not loads_on_card()
    card.room_frames = 10_000
    assert loads_on_card()


def test_doctor_tries_the_card_and_compares_it_with_the_cpu(offline, card):
    asked = offline("float32")
    assert "100% of its frames agree" in check_gpu(NAME)
    assert "speechseq models fetch" in check_gpu("test/absent")
    offline("int8")
    card.is_faulty = True
    with pytest.raises(speechseq.DeviceError, match=r" 0% of its frames agree.*--device cpu"):
        check_gpu(NAME)
    card.has_driver = False
    with pytest.raises(speechseq.DeviceError, match=r"cannot be used.*check the driver"):
        check_gpu(NAME)
    assert asked == []


@pytest.mark.slow
def test_the_language_identifier_runs_on_the_card_in_float16(card, tmp_path, monkeypatch):
    checkpoint = STORE.checkpoint_of(LANGUAGE_ID_MODEL, no_progress)
    folder = tmp_path / "openai--whisper-tiny.float16"
    STORE.write_converted(checkpoint, LANGUAGE_ID_MODEL, folder, "float16", no_progress)
    monkeypatch.setenv("SPEECHSEQ_CACHE", str(tmp_path))
    beside = SimpleNamespace(cuda=True, backend="onnx")
    identifier = load_helper(LANGUAGE_ID_MODEL, LanguageIdentifier.open, beside, 1, no_progress)
    assert identifier.identify(sound(WEATHER))["en"] > 0.9
    assert card.graphs == [f"{folder.name}/model", f"{folder.name}/decoder"]


def test_the_benchmark_times_a_whole_job(tiny_exports, card, capsys):
    report_whole_job(str(tiny_exports["float32"].path), "cuda", minutes=0.5, readable=False)
    assert "times real time" in capsys.readouterr().out
    assert card.shapes
