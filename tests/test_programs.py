import sys

import pytest

from tests.support import HELLO, HELLO_TEXT, ROOT, WAKE, started


@pytest.mark.parametrize(
    ("program", "clip", "expected"),
    [
        ("file.py", HELLO, "  computer\n"),
        ("captions.py", HELLO, HELLO_TEXT),
        ("async_captions.py", HELLO, HELLO_TEXT),
        ("wake_word.py", WAKE, "Heard hey computer"),
    ],
)
def test_each_example_runs_and_the_library_prints_nothing(recognizer, program, clip, expected):
    with started(ROOT / "streaming" / program, clip, command=[sys.executable]) as process:
        output, messages = process.communicate()
    assert (output.count(expected), messages, process.returncode) == (1, "", 0)
