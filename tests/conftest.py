"""Imports stay inside the fixtures, so that the GPU tests run where PyAV is not installed."""

import shutil
import tempfile
import threading

import pytest

import speechseq  # before any test imports ONNX Runtime, whose telemetry it turns off

TINY = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_attention_heads": 2,
    "num_hidden_layers": 2,
    "subsampling_conv_channels": 8,
    "initializer_range": 0.2,
}
# Much real audio, a device that plays in real time, and Chromium.
SLOW_FIXTURES = {"corpus", "microphone", "browser"}


def pytest_itemcollected(item):
    """The large models stay out of `-m slow`."""
    if SLOW_FIXTURES & set(item.fixturenames) and not item.get_closest_marker("large_models"):
        item.add_marker("slow")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny random checkpoint."""
    from export.testbed.random_models import random_checkpoint

    folder = tmp_path_factory.mktemp("tiny")
    random_checkpoint(folder, tokens=28, **TINY)
    return folder


@pytest.fixture(scope="session")
def tiny_graph(tiny, tmp_path_factory):
    """Its weightless graph, so that it is traced only once."""
    from speechseq.models.parakeet.family import PARAKEET_CTC
    from speechseq.store.checkpoint import Checkpoint
    from speechseq.store.tracing import trace

    signature = PARAKEET_CTC.signature(PARAKEET_CTC.config_from(Checkpoint(tiny).config), "model")
    (path := tmp_path_factory.mktemp("graph") / "graph.onnx").write_bytes(
        trace(signature).SerializeToString()
    )
    return path


@pytest.fixture(scope="session")
def tiny_exports(tiny, tiny_graph, tmp_path_factory):
    """The tiny checkpoint as a converted folder at each precision."""
    from speechseq.models.families import STORE
    from speechseq.progress import no_progress
    from speechseq.store.checkpoint import Checkpoint
    from speechseq.store.kinds import NetworkKind

    checkpoint, scratch = Checkpoint(tiny), tmp_path_factory.mktemp("exports")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(NetworkKind, "shipped_graph", lambda *_: tiny_graph)
        return {
            precision: STORE.write_converted(checkpoint, "tiny", scratch / precision, precision, no_progress)
            for precision in ("float32", "float16", "int8")
        }


@pytest.fixture(scope="session")
def pipeline():
    """The real default model."""
    from speechseq.pipeline.loading import load_pipeline

    return load_pipeline(device="cpu", plain=True)


@pytest.fixture(scope="session")
def recognizer(pipeline):
    return speechseq.Recognizer(pipeline)


@pytest.fixture
def cache_with_original(tmp_path, monkeypatch):
    """A cache without conversions, in which the default model need not be downloaded again."""
    from speechseq.defaults import DEFAULT_MODEL
    from speechseq.models.families import STORE
    from speechseq.progress import no_progress
    from speechseq.store.disk import cache_folder
    from speechseq.store.downloads import ORIGINALS

    STORE.checkpoint_of(DEFAULT_MODEL, no_progress)
    (originals := cache_folder() / ORIGINALS).mkdir(parents=True, exist_ok=True)
    (cache := tmp_path / "cache").mkdir()
    (cache / ORIGINALS).symlink_to(originals)
    monkeypatch.setenv("SPEECHSEQ_CACHE", str(cache))
    return cache


@pytest.fixture(scope="session")
def corpus():
    from export.testbed import corpus

    if not corpus.DATA.is_dir():
        pytest.skip(f"the evaluation audio is not at {corpus.DATA}; set SPEECHSEQ_DATA")
    return corpus


@pytest.fixture
def network_calls(pipeline, monkeypatch):
    """The thread of each call to the recogniser's network."""
    encoder, threads = pipeline.model.encoder, []
    run = encoder.run
    monkeypatch.setattr(
        encoder, "run", lambda *call: threads.append(threading.current_thread()) or run(*call)
    )
    return threads


@pytest.fixture
def microphone():
    from tests.virtual_microphone import VirtualMicrophone

    if not (shutil.which("pulseaudio") and shutil.which("paplay")):
        pytest.skip("PulseAudio is not installed")
    # A socket's path must be short, which pytest's folders are not.
    with tempfile.TemporaryDirectory() as folder, VirtualMicrophone(folder) as device:
        yield device


@pytest.fixture
def web_server():
    from tests.web_server import WebServer

    with WebServer() as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def speaker_model():
    """CAM++, from a package that holds a copy."""
    from export.testbed.campplus import export_campplus

    return export_campplus()
