import sys

import pytest

from tests.support import HELLO, HELLO_TEXT, ROOT, WAKE, started


@pytest.mark.parametrize(
    ("program", "clip", "expected"),
    [
        ("file.py", HELLO, "  computer.\n"),
        ("captions.py", HELLO, HELLO_TEXT.capitalize() + "."),
        ("async_captions.py", HELLO, HELLO_TEXT),
        ("wake_word.py", WAKE, "Heard hey computer"),
    ],
)
def test_each_example_runs_and_the_library_prints_nothing(recognizer, program, clip, expected):
    with started(ROOT / "streaming" / program, clip, command=[sys.executable]) as process:
        output, messages = process.communicate()
    assert (output.count(expected), messages, process.returncode) == (1, "", 0)


def test_the_assistant_asks_home_assistant(recognizer, web_server):
    web_server.reply = {"response": {"speech": {"plain": {"speech": "Turned on the lights"}}}}
    env = {"HASS_URL": web_server.url + "/", "HASS_TOKEN": "abc"}
    with started(ROOT / "streaming" / "assistant.py", WAKE, command=[sys.executable], env=env) as process:
        assert process.communicate() == ("Turned on the lights\n", "")
    [(path, headers, body)] = web_server.posts
    assert (path, headers["Authorization"]) == ("/api/conversation/process", "Bearer abc")
    assert body == {"text": "turn on the kitchen lights", "language": "en"}
