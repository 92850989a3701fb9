import pytest

from tests.dictation.planting import compose, composer, heard, misjudged


@pytest.mark.parametrize("words_at_once", [1, 3, 99])
@pytest.mark.parametrize(
    ("said", "typed"),
    [
        misjudged("call seven one five | one three nine | zero seven eight seven", "Call 7151390787."),
        ("it rose three | point five percent", "It rose 3.5%."),
        misjudged("she was twenty | five came", "She was 20. Five came."),
    ],
)
def test_no_mark_is_added_inside_a_number(said, typed, words_at_once):
    writer, words = composer(), heard(said)
    for first in range(0, len(words), words_at_once):
        writer.add(words[first : first + words_at_once])
        writer.write(is_at_pause=True)
    assert writer.write(is_at_pause=True, is_over=True) == typed


@pytest.mark.parametrize(
    ("said", "typed"),
    [
        ("ask Mr Jones or Professor Lane at nine a m today", "Ask Mr. Jones or Prof. Lane at 9 a.m. today."),
        misjudged("come at nine p | m comma please", "Come at 9 p.m., please."),
        ("come at nine a m full stop bring it", "Come at 9 a.m. Bring it."),
        ("Acme Inc | was fined", "Acme Inc. was fined."),
        ("we chose plan B | It failed", "We chose Plan B. It failed."),
    ],
)
def test_abbreviations_are_typed_as_in_a_transcript(said, typed):
    assert compose(said) == typed
