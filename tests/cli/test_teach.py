import os
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from export.testbed.corpus import write_wav
from speechseq import AudioError, WakeDetector
from speechseq.cli import teach
from speechseq.wake.enrolment import learnt_sounds, read_take
from tests.support import RATE, WAKE, WEATHER, events_of, hiss, json_lines, run, silence, sound, started

pytestmark = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="espeak-ng is not installed")


def synthetic(folder, text, paces, voice="en-us"):
    paths = [folder / f"{pace}.wav" for pace in paces]
    for pace, path in zip(paces, paths, strict=True):
        subprocess.run(["espeak-ng", "-v", voice, "-s", str(pace), "-w", path, text], check=True)
    return paths


def test_enrolment_learns_a_name_that_is_not_said_as_it_is_spelt(recognizer, tmp_path):
    *takes, unheard = synthetic(tmp_path, "hello keeva", [130, 150, 170, 140])
    name = "Hallo Caoimhe"
    assert run("wake-enroll", name, *takes, cwd=tmp_path).returncode == 0
    fired = [
        [
            e.phrase
            for e in events_of(
                WakeDetector(name, recognizer=recognizer, detectors=files).stream(), unheard, WAKE
            )
        ]
        for files in ([], tmp_path / "hallo-caoimhe.json")
    ]
    assert fired == [[], [name]]


def test_enrolment_learns_no_stub_of_a_name_whose_sounds_are_foreign(tmp_path):
    takes = map(read_take, synthetic(tmp_path, "Guglielmo", [130, 150, 170], "it+f4"))
    assert min(map(len, learnt_sounds(list(takes), []))) >= 4


def test_enrolment_records_its_own_takes_of_a_name_in_any_script(microphone, tmp_path):
    [take] = synthetic(tmp_path, "good morning machine", [140])
    with started("wake-enroll", "機械", "--light", env=microphone.env, cwd=tmp_path) as process:
        for line in process.stderr:
            if line.startswith("Say"):
                microphone.play(take)
        assert process.wait() == 0
    [event] = WakeDetector(detectors=tmp_path / "機械.json", light=True).listen(take)
    assert event.phrase == "機械"


def test_too_few_or_silent_recordings_are_refused(tmp_path):
    takes = [*synthetic(tmp_path, "hello keeva", [130, 150]), write_wav(tmp_path / "mute.wav", [silence(2)])]
    assert "needs 3 recordings" in run("wake-enroll", "name", *takes[:2], cwd=tmp_path).stderr
    assert "mute.wav" in run("wake-enroll", "name", "--light", *takes, cwd=tmp_path).stderr
    assert not list(tmp_path.glob("*.json"))


@pytest.mark.slow
def test_a_trained_detector_is_one_file_that_wake_loads(tmp_path):
    (recordings := tmp_path / "mine").mkdir()
    synthetic(recordings, "hey computer", range(120, 180, 10))
    noise = write_wav(tmp_path / "noise.wav", [hiss(20)])
    without_piper = os.pathsep.join(p for p in os.get_exec_path() if not Path(p, "piper").exists())
    options = ["--recordings", recordings, "--background", noise, "--effort", 0.05]
    result = run("wake-train", "hey computer", *options, cwd=tmp_path, env={"PATH": without_piper})
    assert "misses on your recordings" in result.stdout
    assert "false alarms on other sounds" in result.stdout
    for clip, count in ((WAKE, 1), (WEATHER, 0)):
        heard = run("wake", "--detector", tmp_path / "hey-computer.onnx", "--json", "--input", clip)
        assert (len(json_lines(heard.stdout)), heard.returncode) == (count, 0)


def test_a_silent_take_is_asked_for_again_at_once(monkeypatch, capsys):
    def record(*takes):
        blocks = [np.pad(take, (0, 6 * RATE - len(take))) for take in takes]
        microphone = mock.MagicMock(sample_rate=RATE)
        microphone.__enter__.return_value, microphone.__iter__.return_value = microphone, blocks
        monkeypatch.setattr("speechseq.audio.microphone.Microphone", lambda _: microphone)
        return teach._record_takes("name", None)

    word = sound(WAKE)[2 * RATE : 3 * RATE]
    assert all(take.samples.any() for take in record(word, silence(1), word, word, word))
    assert capsys.readouterr().err.count("(2 of 4)") == 2
    with pytest.raises(AudioError, match="check the microphone"):
        record(*[silence(1)] * 3)
