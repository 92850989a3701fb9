import pytest

from speechseq import SpeechseqError
from speechseq.evaluation.scores.normalising import normalised
from speechseq.text.script import script_words


def words_of(text):
    return [(word.text, word.ends_sentence) for word in script_words(text)]


@pytest.mark.parametrize(
    "text",
    [
        "0:00\nThe café opens at\n0:04\n7:30 or so.",
        "59:58\nThe café opens at\n1:00:02\n7:30 or so.",
        "0:00\n0 seconds\nThe café opens at\n1:04\n1 minute, 4 seconds\n7:30 or so.",
        "0:000 secondsThe café opens at\n1:041 minute, 4 seconds7:30 or so.",
        "00:00:00 - The café opens\n00:00:04\tat 7:30 or so.",
        "[12:00] The café [12:01.50] opens\n(12:04) at 7:30 or so.",
        "[00:00.000 --> 00:04.000]  The café opens at 7:30 or so.",
        "0:00:00.000,0:00:04.000\nThe café opens at 7:30 or so.",
        "Speaker 1  0:00\nThe café opens\nAnn Lee (01:04):\nat 7:30 or so.",
        "1\n00:00:00,500-->00:00:02,000\nThe café opens at\n\n2\n00:00:02,500-->00:00:04,000\n7:30 or so.",
        "7\n\n01:00:00,5 --> 01:00:02,0 X1:4 X2:9\n\n{\\an8}<i>The café</i>\nopens at\n"
        "8\n1:00:02.5 -> 1:00:04\n7:30 or so.\n",
        "WEBVTT - talk\nKind: captions\n\nNOTE to self\n\nfirst\n00:01.000 --> 00:02.000 align:start\n"
        "<v Ann Lee>The <00:01.500><c.red>café</c> opens at\n\n00:02.000 --> 00:04.000\n7:30 or so.",
        '<p class="x">The <i>caf&eacute;</i> opens at<br>7:30 or so.</p>',
        "{\\rtf1\\ansi\\ansicpg1252{\\fonttbl\\f0\\fswiss\\fcharset0 Helvetica;}{\\*\\generator Riched20;}\n"
        "\\pard\\f0\\fs24 0:00\\par The {\\b caf\\'e9} opens at\\\n7:30 or so.\\par}",
        r'{\rtf1 The {\field{\*\fldinst{HYPERLINK "http://a.example"}}{\fldrslt café}} opens at 7:30 or so.}',
    ],
)
def test_timestamps_and_markup_are_not_words(text, caplog):
    assert (words_of(text), caplog.messages) == (words_of("The café opens at 7:30 or so."), [])


@pytest.mark.parametrize("start", ["1\n", "WEBVTT\n\n"])
def test_a_cue_may_say_a_number(start):
    text = f"{start}0:01 --> 0:02\n42\n\n{'2' * (start[0] == '1')}\n0:03 --> 0:04\n7"
    assert [word for word, _ in words_of(text)] == ["42", "7"]


@pytest.mark.parametrize("marks", ["<", "< ", "*", "(", "["])
def test_a_long_row_of_marks_is_answered(marks):
    """Quadratic work would take hours."""
    text = f"a {marks * 400_000}b"
    assert " ".join(word for word, _ in words_of(text)) == text
    assert normalised(text, "basic") == "a b"


def test_lines_keep_their_numbers():
    assert [word.line for word in script_words("0:00\none\n0:02\ntwo")] == [2, 4]


@pytest.mark.parametrize("text", ["When?\n7:30\nFine.", "When?\n7:30 or\n8:15 then."])
def test_a_time_that_may_have_been_said_stays_with_a_warning(text, caplog):
    assert [word for word, _ in words_of(text)] == text.split()
    [warning] = caplog.messages
    assert warning.startswith("line 2 of the text: 7:30 is taken for spoken words")


def test_signs_that_are_no_markup_stay():
    text = "R&D; if a <b and c> d, John (3:16)"
    assert " ".join(word for word, _ in words_of(text)) == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<!DOCTYPE html><p>Hello", "HTML"),
        ("{\\rtf1 \\u-10179?}", "RTF cannot be read"),
        ("0:00", "no words"),
    ],
)
def test_what_cannot_be_used_is_named(text, cause):
    with pytest.raises(SpeechseqError, match=cause):
        script_words(text)
