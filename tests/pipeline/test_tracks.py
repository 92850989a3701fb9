"""Choosing a track, and the warnings that a result carries."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from speechseq import SpeechseqError
from speechseq.batch.cluster import RayJob, _Worker
from speechseq.cli.common.recognition import Recognition
from speechseq.cli.main import app
from tests.support import HELLO, HELLO_TEXT, RATE, encode_tracks, final_texts, silence, sound


@pytest.fixture
def film(tmp_path):
    (tmp_path / "in").mkdir()
    tracks = [(silence(1), {"title": "Desktop"}), (sound(HELLO), {"title": "Mic", "language": "eng"})]
    return encode_tracks(tmp_path / "in/a.mkv", tracks)


@pytest.fixture
def command(pipeline, monkeypatch):
    monkeypatch.setattr(Recognition, "load", lambda *_: pipeline)
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("channels", ["mix", "split"])
def test_the_notice_is_on_the_transcript_and_logged_once(recognizer, film, channels, caplog):
    transcript = recognizer.transcribe(film, channels=channels)
    notice = "has audio tracks 1 (Desktop) and 2 (Mic, eng); track 1 was read, and --track N reads another"
    assert (transcript.text, transcript.warnings) == ("", (f"The recording {notice}.",))
    assert json.loads(transcript.to_format("json"))["warnings"] == list(transcript.warnings)
    assert caplog.messages == [f"{film} {notice}"]


def test_a_track_by_number_or_language(recognizer, film):
    chosen = recognizer.transcribe(film, track=2)
    assert (chosen.text, "warnings" in chosen.to_dict()) == (HELLO_TEXT, False)
    aligned = recognizer.using(language="English").align(film, HELLO_TEXT)
    assert aligned.words[-1].start == pytest.approx(chosen.words[-1].start, abs=0.1)
    assert "track 2 was read" in aligned.warnings[0]
    assert final_texts(list(recognizer.listen(film, track=2))) == [HELLO_TEXT]


def test_samples_have_no_second_track(recognizer):
    for call in (recognizer.transcribe, recognizer.listen):
        with pytest.raises(SpeechseqError, match="only a file has tracks"):
            call(np.zeros(100), sample_rate=RATE, track=2)


def test_another_track_makes_an_archive_stale(command, film, tmp_path):
    arguments, result = ("transcribe", film.parent, "-f", "json", "-o", tmp_path), tmp_path / "a.json"
    command(*arguments)
    assert "--track" in json.loads(result.read_text())["warnings"][0]
    command(*arguments, "--track", 2)
    assert json.loads(result.read_text())["text"] == HELLO_TEXT


def test_a_ray_worker_takes_the_track_and_returns_the_warnings(recognizer, film):
    def work(track):
        return _Worker(RayJob(lambda **_: recognizer, 1, "mix", "cpu", 1, track), 1, "cpu").work(film)[0]

    assert work(2).text == HELLO_TEXT
    assert "audio tracks" in work(None).warnings[0]
