import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from export.testbed.corpus import write_wav
from tests.support import COMMAND, WAKE, WEATHER, has_ended, json_lines, run, sound, started, wait_for

LIGHT = ["wake", "hey computer", "--light", "--json"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell")


def test_events_have_their_fields_and_nothing_is_stored(recognizer, tmp_path):
    result = run(
        "wake", "Hey Computer!", "--input", WAKE, "--json", "--then-transcribe", "--plain", cwd=tmp_path
    )
    wake, final = json_lines(result.stdout)
    assert (list(wake), wake["phrase"]) == (
        ["type", "at", "phrase", "start", "end", "score"],
        "Hey Computer!",
    )
    assert (final["text"], result.stderr, list(tmp_path.iterdir())) == ("turn on the kitchen lights", "", [])


def test_light_downloads_nothing_explains_and_saves_audio_when_asked(recognizer, tmp_path):
    env = dict.fromkeys(("SPEECHSEQ_CACHE", "HF_HOME"), str(tmp_path / "cache"))
    result = run(*LIGHT, "--input", WAKE, "--explain", "--save-audio", tmp_path, env=env)
    [clip] = tmp_path.iterdir()
    assert "hey computer" in recognizer.transcribe(clip).text
    assert "first stage" in result.stderr


@posix
def test_a_command_gets_the_event_as_data(tmp_path):
    phrase = "hey; (computer)\"'"
    line = 'printf %s "$SPEECHSEQ_PHRASE" > phrase; cat > event; echo noise'
    result = run("wake", phrase, "--light", "--json", "--input", WAKE, "--run", line, cwd=tmp_path)
    assert (tmp_path / "phrase").read_text() == phrase
    assert json_lines((tmp_path / "event").read_text()) == json_lines(result.stdout)


def test_each_phrase_has_its_own_action_at_its_own_time(recognizer, web_server, tmp_path):
    (config := tmp_path / "wake.toml").write_text(
        f"""then_transcribe = true
        [[phrase]]
        text = "hey computer"
        webhook = "{web_server.url}/command"
        headers = {{ X-Key = "abc" }}
        [[phrase]]
        text = "cold and bright"
        webhook = "{web_server.url}/weather"
        on = "wake"
        """
    )
    run("wake", "--config", config, "--input", write_wav(tmp_path / "a.wav", [sound(WEATHER, WAKE)]))
    posts = {
        path: (headers["X-Key"], body["type"], body["phrase"]) for path, headers, body in web_server.posts
    }
    assert posts == {
        "/weather": (None, "wake", "cold and bright"),
        "/command": ("abc", "final", "hey computer"),
    }


@pytest.mark.parametrize("status", [500, 302])
def test_failing_actions_are_reported_and_listening_goes_on(web_server, tmp_path, status):
    web_server.status, path = status, write_wav(tmp_path / "a.wav", [sound(WAKE, WAKE)])
    result = run(*LIGHT, "--input", path, "--run", "exit 3", "--webhook", f"{web_server.url}/secret")
    assert (len(json_lines(result.stdout)), len(web_server.posts), result.returncode) == (2, 2, 0)
    assert (result.stderr.count("exit status 3"), result.stderr.count(f"status {status}")) == (2, 2)
    assert "secret" not in result.stderr


@posix
def test_a_slow_action_delays_nothing_and_ends_with_the_daemon(tmp_path):
    path = write_wav(tmp_path / "a.wav", [sound(WAKE, WAKE)])
    with started(*LIGHT, "--input", path, "--run", "sleep 500") as process:
        assert [json.loads(process.stdout.readline())["type"] for _ in range(2)] == ["wake", "wake"]
        wait_for(lambda: len(psutil.Process(process.pid).children()) == 2)
        actions = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGTERM)
        assert "ended before it had finished" in process.communicate()[1]
    assert process.returncode == 0
    wait_for(lambda: all(has_ended(action.pid) for action in actions))


@posix
@pytest.mark.parametrize("signals", [1, 2])
def test_an_action_that_ignores_sigterm_ends_with_the_daemon(tmp_path, signals):
    line = "(trap '' TERM; touch ready; exec sleep 500) & echo $! > new; mv new pid; wait"
    with started(*LIGHT, "--input", WAKE, "--run", line, cwd=tmp_path) as process:
        wait_for(lambda: (tmp_path / "ready").exists() and (tmp_path / "pid").exists())
        for _ in range(signals):
            process.send_signal(signal.SIGTERM)
            time.sleep(0.5)
        process.wait()
    wait_for(lambda: has_ended(int((tmp_path / "pid").read_text())))


@posix
def test_unread_output_stops_neither_actions_nor_sigterm(tmp_path):
    unread, full = os.pipe()
    os.set_blocking(full, False)
    with suppress(BlockingIOError):
        while True:
            os.write(full, b"x")
    os.set_blocking(full, True)
    path = write_wav(tmp_path / "a.wav", [sound(WAKE, WAKE)])
    command = [*COMMAND, *LIGHT, "--explain", "--input", path, "--run", "echo >> acted; exit 3"]
    with subprocess.Popen(command, stdout=full, stderr=full, cwd=tmp_path) as process:
        try:
            wait_for(lambda: (acted := tmp_path / "acted").exists() and acted.stat().st_size == 2)
            assert process.poll() is None  # its lines are kept for a reader that may yet come
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(unread)
            os.close(full)


@posix
def test_it_ends_when_its_reader_has_gone():
    with started(*LIGHT, "--input", "-", stdin=subprocess.PIPE) as process:
        process.stdout.close()
        with suppress(BrokenPipeError):
            process.stdin.buffer.raw.write(WAKE.read_bytes()[:-100])
        assert (process.wait(), "Traceback" in process.stderr.read()) == (1, False)


@posix
def test_a_command_that_is_cut_off_by_sigterm_is_not_acted_on(tmp_path):
    flags = ["--then-transcribe", "--input", "-", "--run", "touch acted"]
    with started(*LIGHT, *flags, stdin=subprocess.PIPE, cwd=tmp_path) as process:
        process.stdin.buffer.write(WAKE.read_bytes()[:-16_000])
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["type"] == "wake"
        process.send_signal(signal.SIGTERM)
        assert json.loads(process.stdout.readline())["text"].startswith("turn on")
        process.wait()
    assert list(tmp_path.iterdir()) == []


def test_it_reopens_a_microphone_and_stops_on_sigterm(microphone):
    with started(*LIGHT, env=microphone.env) as process:
        microphone.wait_until_recorded()
        microphone.unplug()
        time.sleep(1)
        microphone.plug_in()
        microphone.wait_until_recorded()
        microphone.play(WAKE)
        assert json.loads(process.stdout.readline())["phrase"] == "hey computer"
        process.send_signal(signal.SIGTERM)
        output, messages = process.communicate()
    assert (process.returncode, output, "Traceback" in messages) == (0, "", False)


def test_it_can_be_deaf_to_its_own_reply(microphone, tmp_path):
    reply = f"paplay '{WAKE}'; echo >> replies"
    with started(*LIGHT, "--run", reply, "--deaf-during-action", env=microphone.env, cwd=tmp_path) as process:
        microphone.wait_until_recorded()
        for count in (1, 2):
            microphone.play(WAKE)
            wait_for(
                lambda count=count: (path := tmp_path / "replies").exists() and path.stat().st_size >= count
            )
        process.send_signal(signal.SIGTERM)
        assert len(json_lines(process.communicate()[0])) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give a phrase"),
        (["a phrase", "--webhook", "localhost"], "--webhook must be an address"),
        (["a phrase", "--header", "A: b"], "no 'webhook'"),
        (["a phrase", "--pronounce", "phrase"], "--pronounce"),
        (["--config", "missing.toml"], "missing.toml"),
        (["--detector", WAKE], "not a detector"),
    ],
)
def test_a_mistake_gets_one_line(arguments, cause):
    result = run("wake", *arguments, "--input", WAKE)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert cause in result.stderr


def test_a_timeout_that_is_no_number_gets_one_line():
    """From Typer itself in its newer versions, and so with either status."""
    result = run("wake", "a phrase", "--timeout", "nan", "--input", WAKE)
    [line] = result.stderr.splitlines()
    assert result.returncode in (1, 2) and "--timeout" in line
