"""An action that hangs must not take the daemon with it."""

import socket
import sys
import threading
from types import SimpleNamespace

import psutil
import pytest

from speechseq.wake.daemon import workers
from speechseq.wake.daemon.actions import Command, Webhook
from speechseq.wake.daemon.config import settings_of
from speechseq.wake.daemon.daemon import Daemon
from tests.support import WAKE, has_ended, silence, sound, wait_for

posix = pytest.mark.skipif(sys.platform == "win32", reason="uses a POSIX shell")


@posix
@pytest.mark.parametrize(
    "line", ["trap '' TERM; sleep 500 & {}; wait", "(trap '' TERM; sleep 500) & {}; wait"]
)
def test_a_timeout_ends_a_command_and_children_that_ignore_sigterm(tmp_path, line):
    with pytest.raises(OSError, match="timeout of 2 s"):
        Command(line.format(f"echo $! > '{tmp_path}/pid'"), False, timeout=2).perform({})
    wait_for(lambda: has_ended(int((tmp_path / "pid").read_text())))


@posix
def test_what_a_finished_command_left_in_the_background_is_left_alone(tmp_path):
    command = Command(f"sleep 500 & echo $! > '{tmp_path}/pid'", False, timeout=60)
    command.perform({})
    child = psutil.Process(int((tmp_path / "pid").read_text()))
    assert (command.close(), has_ended(child.pid)) == ([], False)
    child.kill()


def test_a_webhook_that_drips_its_answer_is_hung_up_on():
    has_hung_up = threading.Event()

    def drip():
        with listener.accept()[0] as connection:
            try:
                connection.sendall(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while not has_hung_up.wait(0.05):
                    connection.sendall(b"a")
            except OSError:
                has_hung_up.set()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, daemon=True).start()
        with pytest.raises(OSError, match="no answer within 2 s"):
            Webhook(f"http://127.0.0.1:{listener.getsockname()[1]}", {}, timeout=2).perform({})
        assert has_hung_up.wait(60)


@posix
@pytest.mark.parametrize(
    ("timeout", "warning"),
    [({}, "Listening again, though the command"), ({"timeout": 0.5}, "timeout of 0.5 s")],
)
def test_deafness_ends_though_the_action_hangs(monkeypatch, caplog, timeout, warning):
    monkeypatch.setattr(workers, "LONGEST_DEAFNESS_SECONDS", 0.5)
    flags = {"run": "sleep 500", "deaf_during_action": True, "light": True, **timeout}
    daemon = Daemon(settings_of(None, flags, ["hey computer"], []), None, False)

    def speak():
        yield sound(WAKE, silence(1))
        wait_for(lambda: warning in caplog.text)
        yield sound(silence(1), WAKE)

    try:
        assert [event.type for event in daemon.events(speak(), lambda: False)] == ["wake", "wake"]
    finally:
        daemon.kill_actions()


def test_deafness_lasts_until_the_last_action_ends():
    calls = []
    deafness = workers.Deafness(lambda: calls.append("pause"), lambda: calls.append("resume"))
    first, second = deafness.hold("a", 500), deafness.hold("b", 500)
    first()
    first()
    assert "resume" not in calls
    second()
    assert calls == ["pause", "pause", "resume"]


def test_actions_that_pile_up_are_warned_of_and_any_failure_is_survived(caplog):
    may_end, done = threading.Event(), []

    def perform(payload):
        may_end.wait()
        raise RuntimeError("no luck")

    worker = workers.Worker(SimpleNamespace(perform=perform))
    for _ in range(workers.MOST_AT_ONCE + 2):
        worker.submit({}, lambda: done.append(1))
    may_end.set()
    wait_for(lambda: not worker.is_busy)
    assert (len(done), caplog.text.count("the next event waits")) == (workers.MOST_AT_ONCE + 2, 1)
