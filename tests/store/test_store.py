import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import nullcontext

import onnx
import pytest

import speechseq
from speechseq.defaults import DEFAULT_MODEL
from speechseq.models.families import STORE
from speechseq.progress import no_progress
from speechseq.store import cache as store
from speechseq.store.checkpoint import Checkpoint
from speechseq.store.folder import ModelFolder
from speechseq.store.kinds import NetworkKind
from tests.support import HELLO, HELLO_TEXT, run

# Fails any use of the network or of torch.
ISOLATED = """
import socket, sys
sys.modules["torch"] = None
def refuse(*args, **kwargs): raise SystemExit("the network was used")
socket.socket.connect = socket.getaddrinfo = refuse
from speechseq.cli.main import main
main()
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SPEECHSEQ_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def checkpoint(tiny, tiny_graph, tmp_path, monkeypatch):
    """A copy of the tiny checkpoint that converts without being traced again."""
    graph = shutil.copy(tiny_graph, tmp_path / "graph.onnx")
    monkeypatch.setattr(NetworkKind, "shipped_graph", lambda *_: graph)
    return shutil.copytree(tiny, tmp_path / "checkpoint")


def babble(model):
    """Random weights spell only non-words."""
    return speechseq.load(model, device="cpu", plain=True, non_word_cost=0).transcribe(HELLO)


@pytest.mark.slow
def test_first_runs_survive_a_kill_and_each_other_without_torch(cache_with_original):
    cache = cache_with_original
    command = [sys.executable, "-c", ISOLATED, "transcribe", "--plain", "--device", "cpu", str(HELLO)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as victim:
        while not any(path.stat().st_size for path in cache.glob(".*.partial/*.data")):
            assert victim.poll() is None
            time.sleep(0.05)
        victim.kill()
    assert store.entries() == []
    rivals = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) for _ in "ab"
    ]
    outputs, messages = zip(*(rival.communicate() for rival in rivals), strict=True)
    assert outputs == (HELLO_TEXT + "\n",) * 2
    assert sum("Converting" in message for message in messages) == 1
    folders = sorted(path.name for path in cache.iterdir() if path.is_dir())
    assert folders == ["nvidia--parakeet-ctc-0.6b.int8", "originals"]

    later = subprocess.run(command, capture_output=True, text=True)
    assert (later.stdout, later.stderr) == (HELLO_TEXT + "\n", "")
    assert run("models").stdout.startswith(f"{DEFAULT_MODEL}  int8  ")
    assert run("models", "remove", DEFAULT_MODEL).returncode == 0
    assert run("models", "list").stdout == ""
    assert run("models", "remove", DEFAULT_MODEL).returncode == 1


def test_a_converted_folder_works_after_being_copied(tiny_exports, tmp_path, cache):
    original = tiny_exports["int8"].path
    copy = shutil.copytree(original, tmp_path / "größer [1]")
    transcript = babble(copy)
    assert transcript.text
    assert transcript == babble(original)
    assert not cache.exists()


@pytest.mark.parametrize("name", ["model.onnx", "speechseq.json", "tokenizer.json"])
def test_a_damaged_entry_is_made_again(checkpoint, cache, caplog, name):
    folder = STORE.converted(str(checkpoint), "int8", no_progress)
    whole = (folder.path / name).read_bytes()
    (folder.path / name).write_bytes(whole[:50])
    assert STORE.converted(str(checkpoint), "int8", no_progress) == folder
    assert (folder.path / name).read_bytes() == whole
    assert "Converting the model again" in caplog.text


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json"])
def test_so_is_one_that_was_overwritten_at_its_full_size(checkpoint, cache, name):
    path = STORE.converted(str(checkpoint), "int8", no_progress).path / name
    whole = path.read_bytes()
    time.sleep(0.05)  # file times move in ticks
    path.write_bytes(whole[:200] + bytes(8) + whole[208:])
    STORE.converted(str(checkpoint), "int8", no_progress)
    assert path.read_bytes() == whole


def test_a_folder_without_checksums_still_opens(tiny_exports, tmp_path):
    manifest = shutil.copytree(tiny_exports["int8"].path, tmp_path / "copy") / "speechseq.json"
    manifest.write_text(
        json.dumps({k: v for k, v in json.loads(manifest.read_text()).items() if k != "crc32"})
    )
    assert babble(manifest.parent).text


def test_changed_weights_are_converted_anew(checkpoint, cache):
    first = STORE.converted(str(checkpoint), "int8", no_progress)
    os.utime(checkpoint / "model.safetensors", (0, 0))
    assert STORE.converted(str(checkpoint), "int8", no_progress).path != first.path
    assert len(STORE.remove(str(checkpoint))) == 2


def test_only_what_a_conversion_wrote_is_removed(checkpoint, cache, tmp_path):
    entry, linked = (STORE.converted(str(checkpoint), p, no_progress).path for p in ("int8", "float32"))
    names = (f"{entry.name} (copy)", f"{entry.stem} (copy).int8", f"{entry.stem}-old.int8")
    mine = [shutil.copytree(entry, cache / name) for name in names] + [linked.rename(tmp_path / "disk")]
    linked.symlink_to(mine[-1])
    (entry / "notes.txt").write_text("mine")
    assert STORE.remove(str(checkpoint)) == [linked, entry]
    assert all(ModelFolder.open(path) for path in mine)
    assert (os.listdir(entry), linked.is_symlink()) == (["notes.txt"], False)  # noqa: PTH208


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize("is_stale", [False, True])
def test_converting_again_deletes_nothing_of_the_users(checkpoint, cache, tmp_path, is_stale, is_linked):
    entry = (folder := STORE.converted(str(checkpoint), "int8", no_progress)).path
    (entry / "notes.txt").write_text("mine")
    as_released(folder) if is_stale else (entry / "tokenizer.json").unlink()
    if is_linked:
        entry.symlink_to(entry.rename(tmp_path / "disk"))
    assert (converts(checkpoint), converts(checkpoint)) == (True, False)
    [backup] = cache.glob("*.bak")
    assert ((backup / "notes.txt").read_text(), (backup / "model.onnx").exists()) == ("mine", is_linked)


def test_a_private_folder_stays_private_when_a_model_is_written_into_it(checkpoint, tmp_path):
    (target := tmp_path / "export").mkdir(0o700)
    modes = set()

    def watch(*_):
        modes.update(path.stat().st_mode & 0o777 for path in tmp_path.glob(".export*"))

    STORE.write_converted(Checkpoint(checkpoint), "tiny", target, "int8", watch)
    assert modes == {target.stat().st_mode & 0o777} == {0o700}


def as_released(folder):
    """The manifest without what later converters add."""
    manifest = json.loads((folder.path / "speechseq.json").read_bytes())
    del manifest["converter"], manifest["weights_sha256"]
    (folder.path / "speechseq.json").write_text(json.dumps(manifest))


def converts(model):
    tasks = set()
    STORE.converted(str(model), "int8", lambda task, *_: tasks.add(task))
    return "Converting to int8" in tasks


def test_a_stale_entry_renews_itself_once(checkpoint, cache, tmp_path, monkeypatch):
    as_released(STORE.converted(str(checkpoint), "int8", no_progress))
    assert (converts(checkpoint), converts(checkpoint)) == (True, False)
    (mended := onnx.load(tmp_path / "graph.onnx")).doc_string = "mended"
    onnx.save(mended, tmp_path / "graph.onnx")
    assert (converts(checkpoint), converts(checkpoint)) == (True, False)
    [entry] = (path for path in cache.iterdir() if path.is_dir())
    assert onnx.load(entry / "model.onnx").doc_string == "mended"
    monkeypatch.setattr(store, "CONVERTER_VERSION", 0)  # an older speechseq that shares the cache
    assert not converts(checkpoint)


def test_a_stale_entry_serves_on_without_a_network(tiny_exports, cache, monkeypatch, caplog):
    entry = shutil.copytree(tiny_exports["int8"].path, cache / "test--tiny.int8")
    as_released(ModelFolder.open(entry))
    attempts = []

    def offline(order, _):
        attempts.append(order.name)
        raise speechseq.ModelError("it could not be downloaded")

    monkeypatch.setattr("speechseq.store.downloads.fetching", offline)
    for model in ("test/tiny", "test/tiny", entry):
        assert babble(model).text
    assert attempts == ["test/tiny"]  # not at every start, and never for a folder
    assert caplog.text.count("stays in use") == 1


def test_a_named_model_is_fetched_at_its_pin_and_checked(checkpoint, cache, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "speechseq.store.downloads.fetching",
        lambda order, _: asked.append(order.revision) or nullcontext(Checkpoint(checkpoint)),
    )
    with pytest.raises(speechseq.ModelError, match="download is damaged"):
        STORE.converted(DEFAULT_MODEL, "int8", no_progress)
    assert asked == ["ad09ba1cc62743fbc9814de5d2016fca9096485a"]


def test_an_older_export_of_a_named_model_is_known_by_its_source(tiny_exports, tmp_path):
    folder = ModelFolder.open(shutil.copytree(tiny_exports["int8"].path, tmp_path / "copy"))
    as_released(folder)
    assert STORE.converted(str(folder.path), "int8", no_progress).weights_sha256 is None
    manifest = folder.path / "speechseq.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"source": DEFAULT_MODEL}))
    found = STORE.converted(str(folder.path), "int8", no_progress)
    assert found.weights_sha256 == STORE.pins[DEFAULT_MODEL].weights_sha256


def test_a_newer_format_is_refused_and_left_alone(checkpoint, cache):
    manifest = STORE.converted(str(checkpoint), "int8", no_progress).path / "speechseq.json"
    assert json.loads(manifest.read_text())["format"] == 1
    manifest.write_text('{"format": 99}')
    with pytest.raises(speechseq.ModelError, match="newer speechseq"):
        speechseq.load(checkpoint, device="cpu", plain=True)
    assert manifest.read_text() == '{"format": 99}'


def test_a_config_as_windows_saves_it(checkpoint, cache):
    config = checkpoint / "config.json"
    config.write_text(config.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert STORE.converted(str(checkpoint), "int8", no_progress).architecture["width"] == 32


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("config.json", lambda old: b'{"model_type": "bert"}', "its type is 'bert'"),
        ("config.json", lambda old: old[:20], "config.json cannot be read"),
        ("config.json", lambda old: old.replace(b'"vocab_size"', b'"x"'), "has no 'vocab_size'"),
        ("config.json", lambda old: old.replace(b'"silu"', b'"gelu"'), "hidden_act is 'gelu'"),
        ("config.json", lambda old: old.replace(b'"pad_token_id"', b'"x"'), "'pad_token_id', which is"),
        ("model.safetensors", lambda old: old[:-10], "model.safetensors is damaged"),
    ],
)
def test_a_bad_checkpoint_names_its_cause_and_leaves_no_entry(checkpoint, cache, name, change, cause):
    (checkpoint / name).write_bytes(change((checkpoint / name).read_bytes()))
    with pytest.raises(speechseq.ModelError, match=cause):
        speechseq.load(checkpoint, device="cpu", plain=True)
    assert not any(path.is_dir() for path in cache.glob("*"))


def test_another_size_says_that_it_needs_the_train_extra(tiny, cache):
    result = subprocess.run([sys.executable, "-c", ISOLATED, "models", "fetch", tiny], capture_output=True)
    assert b"'train' extra" in result.stderr
    assert result.returncode == 1
