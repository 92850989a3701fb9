"""The real path: PulseAudio, ALSA, PortAudio, sounddevice."""

import signal
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from speechseq.audio import microphone as capture
from tests.support import HELLO, HELLO_TEXT, RATE, json_lines, run, sound, started

CANCELS = """
import asyncio, sys, speechseq
async def main():
    async def consume():
        async for _ in speechseq.Microphone(): pass
    task = asyncio.create_task(consume())
    await asyncio.to_thread(input)
    task.cancel()
    await asyncio.wait([task])
    print("cancelled", flush=True)
    await asyncio.to_thread(input)
asyncio.run(main())
"""


def test_listen_hears_a_clip_and_ctrl_c_keeps_its_last_word(recognizer, microphone):
    with started("listen", "--plain", "--json", env=microphone.env) as process:
        microphone.wait_until_recorded()
        microphone.play(HELLO)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        output, messages = process.communicate()
    assert (process.returncode, "Traceback" in messages) == (0, False)
    assert [event["text"] for event in json_lines(output) if event["type"] == "final"] == [HELLO_TEXT]


def test_an_unplugged_microphone_is_named_after_the_words_so_far(recognizer, microphone):
    with started("listen", "--plain", env=microphone.env) as process:
        microphone.wait_until_recorded()
        microphone.play(HELLO)
        time.sleep(0.5)
        microphone.unplug()
        output, messages = process.communicate()
    assert (process.returncode, output) == (1, HELLO_TEXT + "\n")
    assert "unplugged?" in messages.splitlines()[-1]


def test_record(recognizer, microphone, tmp_path):
    with started("record", tmp_path / "a.wav", "--seconds", 6, env=microphone.env) as process:
        microphone.wait_until_recorded()
        microphone.play(HELLO)
        assert process.wait() == 0
    assert len(sound(tmp_path / "a.wav")) == 6 * RATE
    assert recognizer.transcribe(tmp_path / "a.wav").text == HELLO_TEXT
    assert "a.wav.1.bak" in run("record", tmp_path / "a.wav", "--seconds", 0.1, env=microphone.env).stderr


def test_devices_and_doctor(microphone):
    assert "*" in run("devices", env=microphone.env).stdout
    assert "no microphone matches" in run("listen", "--plain", "--mic", "tuba", env=microphone.env).stderr
    report = run("doctor", env=microphone.env)
    assert (report.returncode, "gives only silence" in report.stdout) == (1, True)
    assert "ok       PortAudio" in report.stdout


def test_cancelling_frees_the_device(microphone):
    with started(command=[sys.executable, "-c", CANCELS], env=microphone.env, stdin=-1) as process:
        microphone.wait_until_recorded()
        print(file=process.stdin, flush=True)
        assert process.stdout.readline() == "cancelled\n"
        assert not microphone.is_recorded()


def test_dictate_finds_a_headset_that_is_plugged_in_after_it_starts(recognizer, microphone):
    env = microphone.env
    (alsa := Path(env["XDG_CONFIG_HOME"], "alsa")).mkdir()
    options = ("--print", "--plain", "--key", "none", "--mic", "headset", "--threads", "1")
    with started("dictate", *options, env=env) as process:

        def wait_for_message(start):
            assert any(line.startswith(start) for line in process.stderr)

        wait_for_message("For now, no microphone matches")
        wait_for_message("Ready")
        run("dictate", "--toggle", env=env)
        wait_for_message("Stopped")
        (alsa / "asoundrc").write_text("pcm.headset { type pulse }")
        run("dictate", "--toggle", env=env)
        wait_for_message("Listening")
        microphone.play(HELLO)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == (HELLO_TEXT + "\n", 0)


@pytest.mark.parametrize(
    ("wanted", "before", "now", "found"),
    [
        (None, ["Built-in"], ["Headset", "Built-in"], 0),
        ("headset", ["Headset", "Built-in"], ["Built-in", "Headset"], 1),
        (1, ["Built-in", "USB (hw:1,0)"], ["Built-in", "Camera (hw:1,0)", "USB (hw:2,0)"], 2),
        (1, ["Headset", "Headset"], ["Headset", "Headset"], 1),
    ],
)
def test_each_dictation_chooses_among_the_devices_of_its_time(monkeypatch, wanted, before, now, found):
    """Like PortAudio, the stand-in lists devices only as it starts. The first is the default."""
    listed = list(before)
    planted = SimpleNamespace(
        default=SimpleNamespace(device=[0]),
        query_devices=lambda: [
            {"name": n, "max_input_channels": 1, "default_samplerate": RATE} for n in listed
        ],
        stop=lambda: None,
        PortAudioError=OSError,
        _terminate=listed.clear,
        _initialize=lambda: listed.extend(now),
    )
    monkeypatch.setattr(capture, "portaudio", lambda: planted)
    monkeypatch.setattr(capture.Microphone, "_captured", lambda _, device: (part for part in [device]))
    chosen = capture.find_input(wanted) if isinstance(wanted, int) else wanted
    assert next(iter(capture.PluggedMicrophone(chosen)))[:2] == (found, now[found])


def test_lost_audio_is_reported_and_keeps_its_time(monkeypatch, caplog):
    monkeypatch.setattr(capture, "_QUEUE_SECONDS", 2 * capture._BLOCK_SECONDS)
    queue = capture._Capture(capture.InputDevice(0, "slow", 1, RATE, True))
    block, status = np.ones((RATE, 1), np.float32), SimpleNamespace(input_overflow=False)
    for _ in range(5):
        queue._queue(block, RATE, None, status)
    taken = len(queue.take())
    queue._queue(block, RATE, None, status)
    assert taken + len(queue.take()) == 6 * RATE
    assert "3.0 s of audio was lost" in caplog.text
