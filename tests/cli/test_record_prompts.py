import queue
import signal

import pytest

from speechseq.cli.common import prompting
from speechseq.evaluation.datasets import read_dataset
from tests.support import HELLO, HELLO_TEXT, WEATHER, hiss, run, sound, started


def shown(process):
    """The next prompt."""
    return next(line.strip() for line in process.stderr if line.startswith("["))


def press(process, key=""):
    print(key, file=process.stdin, flush=True)


def test_readings_are_collected_and_a_second_sitting_goes_on(recognizer, microphone, tmp_path):
    (prompts := tmp_path / "prompts.txt").write_bytes(f"\ufeffSkip me.\r\n\r\n{HELLO_TEXT}\r\nCafé.".encode())
    command = "record", "--prompts", prompts, "-o", tmp_path / "mine"
    with started(*command, env=microphone.env, stdin=-1) as process:
        assert shown(process) == "[1/3] Skip me."
        press(process, "s")
        assert shown(process) == f"[2/3] {HELLO_TEXT}"
        microphone.wait_until_recorded()
        microphone.play(HELLO)
        press(process)
        assert shown(process) == "[3/3] Café."
        process.send_signal(signal.SIGINT)
        assert (process.wait(), "1 of 3 prompts" in process.stderr.read()) == (0, True)
    [reading] = read_dataset(tmp_path / "mine/manifest.jsonl")
    assert recognizer.transcribe(reading.audio).text == reading.reference == HELLO_TEXT
    again = run(*command, env=microphone.env, input=b"s\n").stderr
    assert ("Skip me." in again, HELLO_TEXT in again, "Café." in again) == (True, False, True)


def test_a_stumble_silence_and_an_overlong_take_are_read_again():
    typed = queue.Queue()

    def blocks():
        yield hiss(0.1)
        for audio, key in (
            (sound(WEATHER), "r"),
            (hiss(3), ""),
            (sound(*[HELLO] * 12), ""),
            (sound(HELLO), ""),
        ):
            typed.put(key)
            yield audio
            yield from [] if key else [hiss(0.5)]

    [(text, samples)] = prompting._readings(["one"], 0, blocks(), typed)
    assert (text, len(samples)) == ("one", len(sound(HELLO, hiss(0.5))))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give either"),
        (["a.wav", "--prompts", "p.txt"], "-o FOLDER"),
        (["--prompts", "p.txt"], "is empty"),
    ],
)
def test_misuse_is_explained(tmp_path, arguments, message):
    (tmp_path / "p.txt").write_text("\n \n")
    result = run("record", *arguments, cwd=tmp_path)
    assert (result.returncode, message in result.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["p.txt"]
