import pytest

from speechseq.decoding.words import FrameWord
from speechseq.live.completeness import UNFINISHED_COMPLETENESS, judge_completeness

CASES = {
    "finished": ["yes", "no thank you", "yes it is", "what time is it", "can you send me a new one"],
    "open": ["", "i lost my card", "what can i help you with", "je voudrais une table"],
    "unfinished": [
        "i would like to book a table for",
        "it is in the",
        "um",
        "my name is",
        "i would like",
        "so",
    ],
}


@pytest.mark.parametrize(("expected", "text"), [(kind, text) for kind in CASES for text in CASES[kind]])
def test_completeness(expected, text):
    words = [FrameWord(word, 4 * at, 4 * at + 3, 1.0) for at, word in enumerate(text.split())]
    least, most = {
        "finished": (0.6, 1),
        "open": (UNFINISHED_COMPLETENESS, 1),
        "unfinished": (0, UNFINISHED_COMPLETENESS),
    }[expected]
    assert least <= judge_completeness(words) <= most
