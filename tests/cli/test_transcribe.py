import json
import shutil
from pathlib import Path

import pytest

from speechseq.batch.naming import media_in, output_names
from tests.support import HELLO, HELLO_TEXT, WEATHER, WEATHER_TEXT, encode, run, sound

pytestmark = pytest.mark.usefixtures("recognizer")


def test_json_from_a_video_on_standard_input(tmp_path):
    video = encode(tmp_path / "a.mp4", sound(HELLO), "aac", 44_100, "stereo", with_video=True)
    result = run("transcribe", "--plain", "-", "-f", "json", input=video.read_bytes())
    transcript = json.loads(result.stdout)
    assert (transcript["text"], transcript["language"], result.stderr) == (HELLO_TEXT, "en", "")
    [segment] = transcript["segments"]
    assert list(segment) == ["start", "end", "text", "words"]
    assert list(segment["words"][0]) == ["word", "start", "end", "probability"]


def test_a_folder_with_a_bad_file_and_two_of_one_stem(tmp_path):
    for name, clip in (("in/a/größe.wav", HELLO), ("in/b/größe.wav", WEATHER), ("in/a/c.WAV", HELLO)):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, tmp_path / name)
    (tmp_path / "in/a/bad[red].mp3").write_text("not audio")
    (tmp_path / "in/notes.txt").write_text("left alone")
    result = run(
        "transcribe",
        "in",
        "gone.wav",
        "-o",
        "out",
        "--plain",
        cwd=tmp_path,
        env={"PYTHONIOENCODING": "ascii"},
    )
    assert {path.name: path.read_text().strip() for path in (tmp_path / "out").glob("[!.]*")} == {
        "c.txt": HELLO_TEXT,
        "a-größe.wav.txt": HELLO_TEXT,
        "b-größe.wav.txt": WEATHER_TEXT,
    }
    missing, bad = result.stderr.splitlines()
    assert "gone.wav: No such file" in missing
    assert "bad[red].mp3: not audio" in bad
    assert (result.returncode, result.stdout) == (1, "")


@pytest.mark.parametrize(
    "paths",
    [("a.wav", "a.mp3", "a.wav.flac"), ("x/a.wav", "y/a.wav", "x-a.wav"), ("A.wav", "a.wav", "a.wav-2.mp3")],
)
def test_output_names_differ_even_where_case_does_not_count(paths):
    for kept in ({}, {Path(paths[-1]): "a"}):
        names = output_names([Path(path) for path in paths], kept)
        assert len({name.casefold() for name in names.values()}) == len(paths)
        assert kept.items() <= names.items()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["."], "no audio or video"),
        ([HELLO, "--model", "nowhere"], "neither a folder nor a hub name"),
        ([HELLO, "--device", "cuda"], "CUDA cannot be used"),
        ([HELLO, "-o", WEATHER], "needs a folder"),
        ([HELLO, "--nbest", "11"], "beam width"),
        ([HELLO, "-f", "all"], "needs -o"),
        ([HELLO, "-f", "rttm"], "--speakers"),
        ([HELLO, "-f", "srt", "--max-line-width", "0"], "max line width"),
        (["-", "--ray"], "needs files or folders"),
    ],
)
def test_a_mistake_gets_one_line(tmp_path, arguments, cause):
    result = run("transcribe", "--plain", *arguments, cwd=tmp_path, env={"CUDA_VISIBLE_DEVICES": ""})
    [line] = result.stderr.splitlines()
    assert (result.returncode, cause in line) == (1, True), line


def test_an_empty_name_is_not_the_current_folder():
    result = run("transcribe", "--plain", "")
    assert (result.returncode, result.stdout, "empty" in result.stderr) == (1, "", True)


def test_linked_folders_are_searched_once(tmp_path):
    for name in ("top", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "elsewhere" / "a.wav").touch()
    (tmp_path / "top" / "link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "top" / "loop").symlink_to(tmp_path / "top")
    assert media_in(tmp_path / "top") == [tmp_path / "top" / "link" / "a.wav"]
