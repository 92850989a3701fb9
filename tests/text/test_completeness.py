import pytest

from speechseq.text.completeness import judge_completeness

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
    assert judge_completeness(text.split()) == expected
