"""Downloads, from a mock hub on loopback."""

import hashlib
import logging
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import huggingface_hub
import pytest
from typer.testing import CliRunner

from speechseq import ModelError
from speechseq.cli.common import console
from speechseq.cli.main import app
from speechseq.models.families import STORE
from speechseq.progress import no_progress
from speechseq.runtime import devices
from speechseq.store import downloads
from speechseq.store.kinds import NetworkKind, PinnedFile
from tests.store.mock_hub import COMMIT, MockHub
from tests.support import run, started, wait_for

NAME = "test/tiny"


@pytest.fixture
def hub(tiny, tiny_graph, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "speechseq")
    with MockHub(tiny) as hub:
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hf/hub"))
        monkeypatch.setattr("speechseq.store.hub.RETRY_WAITS_S", (0, 0))
        monkeypatch.setattr(NetworkKind, "shipped_graph", lambda *_: tiny_graph)
        monkeypatch.setenv("SPEECHSEQ_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hf/hub"))
        yield hub


def convert(precision="int8", progress=no_progress):
    return STORE.converted(NAME, precision, progress)


def models(*arguments):
    return CliRunner().invoke(app, ["models", *arguments], catch_exceptions=False)


def weights_in(folder):
    return list(folder.rglob("model.safetensors*"))


def cut_short(body):
    return body[:1000]


def damaged(body):
    return body[:-4] + b"oops"


def test_the_original_goes_once_converted_and_comes_again_when_needed(hub, tmp_path, caplog):
    folder = convert()
    assert weights_in(tmp_path) == []
    assert "It is removed once it is converted." in caplog.messages[0]
    hub.requests.clear()
    assert (convert(), hub.requests) == (folder, [])
    for _ in range(2):
        STORE.checkpoint_of(NAME, no_progress)
    assert "again, since this needs the original weights. It is kept" in caplog.messages[-1]
    convert("float16")
    assert (hub.starts, len(weights_in(tmp_path))) == ([0, 0], 1)


def test_a_download_is_kept_when_asked_until_it_is_cleaned(hub, tmp_path):
    models("fetch", NAME, "--keep-download")
    models("fetch", NAME, "--precision", "float32")
    assert (hub.starts, len(weights_in(tmp_path))) == ([0], 1)
    assert "models clean" in models("list").stderr
    models("clean")
    assert (weights_in(tmp_path), len(models("list").stdout.splitlines())) == ([], 2)


def test_a_kept_download_outlasts_one_of_another_revision(hub, tmp_path):
    models("fetch", NAME, "--keep-download")
    [weights] = weights_in(tmp_path)
    older = weights.parent.rename(weights.parent.with_name("older"))
    convert("float32")
    assert (hub.starts, weights_in(tmp_path)) == ([0, 0], [older / weights.name])


def test_what_was_in_the_shared_cache_is_used_and_left_alone(hub, tiny, tmp_path):
    repository = tmp_path / "hf/hub/models--test--tiny"
    shutil.copytree(tiny, repository / "snapshots" / COMMIT)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(COMMIT)
    before = sorted(repository.rglob("*"))
    convert()
    models("clean")
    assert (hub.requests, sorted(repository.rglob("*"))) == ([], before)


def test_a_machine_with_a_card_gets_both_precisions_from_one_download(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "nvidia_card_present", lambda: True)
    monkeypatch.setattr(devices, "why_no_onnx_cuda", lambda: None)
    assert models("fetch", NAME).stdout == f"{tmp_path / 'cache/test--tiny.int8'}\n"
    assert STORE.find_cached(NAME, "float16")
    assert (hub.starts, weights_in(tmp_path)) == ([0], [])


def test_runs_at_once_take_no_original_from_each_other(hub, tmp_path):
    precisions = ["int8", "float16", "int8", "float32"]
    with ThreadPoolExecutor(4) as pool:
        assert [folder.precision for folder in pool.map(convert, precisions)] == precisions
    assert weights_in(tmp_path) == []


@pytest.mark.parametrize("knows_ranges", [True, False])
def test_a_broken_connection_is_taken_up_again(hub, tiny, knows_ranges):
    hub.knows_ranges, hub.faults, steps = knows_ranges, [cut_short, 503], []
    hub.faults += [cut_short] * 3 * knows_ranges
    folder = convert(progress=lambda task, *step: task.startswith("Down") and steps.append(step))
    assert hub.starts == ([0, 1000, 1000, 2000, 3000, 4000] if knows_ranges else [0, 1000, 1000])
    weights = (tiny / "model.safetensors").read_bytes()
    assert folder.weights_sha256 == hashlib.sha256(weights).hexdigest()
    assert (sorted(steps), steps[-1]) == (steps, (len(weights), len(weights)))


@pytest.mark.parametrize("is_spoilt", [False, True])
def test_a_later_run_goes_on_and_checks_the_whole(hub, tmp_path, caplog, is_spoilt):
    hub.faults = [cut_short, 503, 503]
    with pytest.raises(ModelError, match=r"503 Service Unavailable.*later, and it will go on where"):
        convert()
    if is_spoilt:
        weights_in(tmp_path)[0].write_bytes(bytes(1000))
    hub.starts.clear()
    convert()
    assert hub.starts == ([1000, 0] if is_spoilt else [1000])
    assert "(the last " in caplog.text


def test_weights_that_arrive_damaged_are_not_used_or_kept(hub, tmp_path):
    hub.faults = [damaged]
    with pytest.raises(ModelError, match="arrived damaged"):
        convert()
    assert (weights_in(tmp_path), STORE.find_cached(NAME, "int8")) == ([], None)
    assert convert()


@pytest.mark.parametrize(("status", "advice"), [(503, "later"), (429, "later"), (403, "HF_TOKEN")])
def test_the_hubs_trouble_is_not_blamed_on_the_name(hub, status, advice):
    hub.status = status
    with pytest.raises(ModelError, match=f"the hub answered {status} .*{advice}") as caught:
        convert()
    assert "name" not in str(caught.value)
    assert len(hub.requests) == (3 if advice == "later" else 1)


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr("speechseq.store.hub.time", SimpleNamespace(sleep=(waits := []).append))
    return waits


def test_a_busy_hub_is_waited_for_as_long_as_it_asks(hub, waits, caplog):
    hub.first_answers = [(429, {"RateLimit": '"resolvers";r=0;t=55'}), (429, {"Retry-After": 20})]
    hub.faults = [429]
    assert convert()
    assert waits == [56, 21, 31]
    assert "waits for 56 s" in caplog.text


def test_a_wait_of_an_hour_is_left_to_the_user(hub, waits):
    hub.first_answers = [(429, {"Retry-After": 3600})]
    with pytest.raises(ModelError, match=r"429 .*try again later"):
        convert()
    assert waits == []


def test_a_slow_answer_is_asked_for_again(hub, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_ETAG_TIMEOUT", 0.2)
    hub.first_answers = [None]
    assert convert()


def test_without_a_network_nothing_is_waited_for(hub, waits):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(ModelError, match="check the network"):
        convert()
    assert waits == []


def test_room_for_the_download_and_its_conversion_is_checked_first(hub, tiny, tiny_exports, monkeypatch):
    def leave_free(size):
        monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=size))

    original = (tiny / "model.safetensors").stat().st_size
    leave_free(original + 1000)
    with pytest.raises(ModelError, match=r"it needs .* is free; make room, or set SPEECHSEQ_CACHE"):
        convert()
    assert hub.starts == []
    leave_free(original + tiny_exports["int8"].size_in_bytes)
    assert convert()


def test_a_pinned_file_is_checked_and_fetched_once(hub, tiny):
    weights = (tiny / "model.safetensors").read_bytes()
    file = PinnedFile(NAME, COMMIT, "model.safetensors", hashlib.sha256(weights).hexdigest())
    with pytest.raises(ModelError, match="arrived damaged"):
        downloads.fetch_file(file._replace(sha256="0" * 64), no_progress)
    assert downloads.fetch_file(file, no_progress).read_bytes() == weights
    models("clean")
    downloads.fetch_file(file, no_progress).write_bytes(b"spoilt")
    with pytest.raises(ModelError, match="remove test/tiny --download"):
        downloads.fetch_file(file, no_progress)
    models("remove", NAME, "--download")
    assert (downloads.fetch_file(file, no_progress).read_bytes(), hub.starts) == (weights, [0, 0, 0])


@pytest.mark.parametrize(("seconds", "lines"), [(20, 0), (80, 2), (3600, 3)])
def test_a_log_gets_few_lines_of_progress(monkeypatch, capsys, seconds, lines):
    with console.bar(log_without_terminal=True) as bar:
        for done in range(101):
            monkeypatch.setattr(console, "monotonic", lambda done=done: seconds * done / 100)
            bar.update("Downloading", done, 100)
    assert len(capsys.readouterr().err.splitlines()) == lines


@pytest.mark.slow
def test_a_killed_download_goes_on_where_it_stopped(hub, tmp_path):
    hub.faults, hub.stalls = [cut_short], True
    with started("models", "fetch", NAME):
        wait_for(lambda: [path.stat().st_size for path in weights_in(tmp_path)] == [1000])
    hub.stalls = False
    result = run("models", "fetch", NAME)
    assert (result.returncode, hub.starts, weights_in(tmp_path)) == (0, [0, 1000], [])
    assert result.stderr.startswith("Downloading test/tiny (the last ")


@pytest.mark.parametrize(
    ("name", "offline", "cause"),
    [
        ("test/tinny", "0", "neither a folder nor a public"),
        ("./no/such/folder", "0", "neither a folder nor a hub name"),
        ("test/tiny", "1", "could not be downloaded"),
    ],
)
def test_a_model_that_cannot_be_had_gets_one_line(hub, name, offline, cause):
    result = run("models", "fetch", name, env={"HF_HUB_OFFLINE": offline})
    [line] = result.stderr.splitlines()
    assert name in line
    assert cause in line
    assert result.returncode == 1


@pytest.mark.parametrize(
    "name", ["a/b.", "a-/b", "a--b/c", "a/b..c", "a/b.git", "a/" + "b" * 97, "a" * 97 + "/b"]
)
def test_a_name_that_the_hub_forbids_is_refused_like_any_other(hub, name):
    with pytest.raises(ModelError, match="neither a folder nor a hub name"):
        STORE.converted(name, "int8", no_progress)
    assert hub.requests == []
