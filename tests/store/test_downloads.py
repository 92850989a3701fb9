"""What is deleted from among the downloads."""

import shutil

import pytest

from speechseq.defaults import DEFAULT_MODEL
from speechseq.store.disk import lock_of
from tests.store.test_hub import NAME, convert, hub, models, weights_in  # noqa: F401

pytestmark = pytest.mark.usefixtures("hub")


def files_in(folder):
    return {path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


@pytest.mark.parametrize("command", [["clean"], ["remove", NAME, "--download"]])
def test_the_users_folders_copies_and_links_stay(tmp_path, command):
    models("fetch", NAME, "--keep-download")
    [ours] = weights_in(tmp_path)
    home, originals = ours.parents[1:3]
    before = files_in(originals)
    for name in ("test--tiny (copy)", "test--tiny-old", "my--model", "test--tiny/main (copy)"):
        shutil.copytree(ours.parent if "/" in name else home, originals / name)
    (home / ("a" * 40)).symlink_to(originals / "my--model/main")
    (originals / DEFAULT_MODEL.replace("/", "--")).symlink_to(originals / "my--model")
    (ours.parent / "notes.txt").touch()
    mine = files_in(originals) - before
    models(*command)
    assert {path for path in files_in(originals) if path.suffix != ".downloaded"} == mine


def test_a_conversion_removes_only_its_own_download(tmp_path):
    (mine := tmp_path / "cache/originals/test--tiny/tuned").mkdir(parents=True)
    (mine / "model.safetensors").touch()
    convert()
    assert weights_in(tmp_path) == [mine / "model.safetensors"]


@pytest.mark.parametrize("name", [NAME, DEFAULT_MODEL])
def test_a_download_without_a_receipt_is_known_by_its_lock_or_its_pin(tmp_path, name):
    (folder := tmp_path / "cache/originals" / name.replace("/", "--") / "main").mkdir(parents=True)
    for file in (".keep", "config.json", "tokenizer.json", f"model.safetensors.{'0' * 16}.partial"):
        (folder / file).touch()
    if name == NAME:
        lock_of(folder.parent).touch()
    models("clean")
    assert not folder.parent.exists()
