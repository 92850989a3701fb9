import shutil

import pytest

from export.testbed.corpus import write_wav
from speechseq import SpeechseqError
from speechseq.batch.ledger import recipe_of
from speechseq.cli.common.speakers import parse_options
from speechseq.settings import Settings
from tests.support import HELLO, WEATHER, run
from tests.two_voices import conversation, deeper


def test_a_pipe_to_every_format_with_a_name(tmp_path, speaker_model):
    talk = write_wav(tmp_path / "talk.wav", [conversation()[0]])
    write_wav(tmp_path / "deep.wav", [deeper(HELLO)])
    options = ("--speaker", "Zoë Ortiz=deep.wav", "--speaker-model", speaker_model, "-f", "all", "-o", "out")
    assert run("transcribe", "-", *options, input=talk.read_bytes(), cwd=tmp_path).returncode == 0
    lines = (tmp_path / "out/stdin.txt").read_text(encoding="utf-8").splitlines()
    assert [line.partition("] ")[0] for line in lines[:3]] == ["[Speaker 1", "[Zoë Ortiz", "[Speaker 1"]
    turns = (tmp_path / "out/stdin.rttm").read_text(encoding="utf-8").splitlines()
    assert [turn.split()[7] for turn in turns] == ["Speaker_1", "Zoë_Ortiz", "Speaker_1"]


@pytest.mark.parametrize(
    ("count", "clips", "message"),
    [
        ("talk.wav", [], "auto or from 1 to 50, not 'talk.wav'"),
        ("", [], "auto or from 1"),
        (None, ["2"], "for a number, use --speakers"),
        (None, [f"={HELLO}"], "NAME=CLIP"),
        (None, [f"Ana={HELLO}", f"Ana ={WEATHER}"], "Ana twice"),
        (None, ["Ana=absent.wav"], "no file absent.wav"),
    ],
)
def test_mistakes(count, clips, message):
    with pytest.raises(SpeechseqError, match=message):
        parse_options(count, clips, None)


def test_an_archive_is_redone_when_a_clip_changes(tmp_path):
    def recipe(source):
        clips = [f"Ana={shutil.copy(source, tmp_path / 'ana.wav')}"]
        return recipe_of(["model"], Settings().changed(parse_options("auto", clips, None)), {})

    assert recipe(HELLO) == recipe(HELLO) != recipe(WEATHER)
    assert recipe_of([], Settings().changed(parse_options(None, None, None)), {}) == recipe_of(
        [], Settings(), {}
    )
