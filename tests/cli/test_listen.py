import io
import re
import signal
import subprocess
import sys
from types import SimpleNamespace

import pytest
from rich.console import Console

from speechseq import Word
from speechseq.cli.common.live_input import pausing_on_signals
from speechseq.cli.listen import show_captions
from speechseq.live.events import Commit, Final, Partial
from tests.support import HELLO, HELLO_TEXT, encode, json_lines, run, silence, sound, started

FIELDS = {"partial": ["text"], "commit": ["words"], "final": ["start", "end", "text", "words"]}


def test_json_events_from_a_pipe_are_those_of_the_library(recognizer):
    events = json_lines(run("listen", "--plain", "--input", "-", "--json", input=HELLO.read_bytes()).stdout)
    assert events == [event.to_dict() for event in recognizer.listen(HELLO)]
    assert {event["type"]: list(event)[2:] for event in events} == {
        kind: [*names, "utterance"] for kind, names in FIELDS.items()
    }
    assert events[-1]["text"] == HELLO_TEXT


def test_a_terminal_shows_the_guess_dimmed_after_the_commits():
    screen, word = io.StringIO(), Word("good", 0, 0.3, 1)
    events = [Commit(1, (word,)), Partial(1, "good mor"), Final(2, 0, 0.9, "good morning", (word,))]
    show_captions(events, Console(file=screen, force_terminal=True, color_system="standard", _environ={}))
    assert re.search(r"good \x1b\[2mmor\x1b\[0m.*good morning\n", screen.getvalue(), re.DOTALL)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_keeps_what_still_lies_in_a_pipe():
    with started("listen", "--plain", "--input", "-", stdin=subprocess.PIPE) as process:
        process.stdin.buffer.write(HELLO.read_bytes())  # more than a pipe holds, so it is being read
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.communicate()[0].strip() == HELLO_TEXT


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("source", ["pipe", "file"])
def test_ctrl_c_is_quiet_while_audio_is_being_resampled(tmp_path, source):
    encode(path := tmp_path / "cd.wav", sound(HELLO, silence(600 * (source == "file"))), "pcm_s16le", 44100)
    flags = ["--plain", "--json", "--input", "-" if source == "pipe" else path]
    with started("listen", *flags, stdin=subprocess.PIPE) as process:
        if source == "pipe":
            process.stdin.buffer.write(path.read_bytes()[:-20_000])  # so that the reader waits for more
            process.stdin.flush()
        assert process.stdout.readline()
        process.send_signal(signal.SIGINT)
        process.stdout.read()
        assert (process.wait(), process.stderr.read()) == (0, "")


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_signals_pause_and_resume_even_while_the_model_loads():
    calls = []
    listening = SimpleNamespace(pause=lambda: calls.append("pause"), resume=lambda: calls.append("resume"))
    with pausing_on_signals() as obey:
        signal.raise_signal(signal.SIGUSR1)
        obey(listening)
        signal.raise_signal(signal.SIGUSR2)
    assert calls == ["pause", "resume"]
    assert signal.getsignal(signal.SIGUSR1) == signal.SIG_DFL
