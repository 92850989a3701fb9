"""Cues that can be published: where they break, and how long they stay."""

import pytest

from speechseq import Segment, Transcript
from tests.formats.transcripts import cues, said, segment

TOWN = (
    "Thank you for coming to this talk about the history of our town, which began as a village on the "
    "northern coast. It grew into a port where ships from many countries came to trade wool for salt until "
    "the railway arrived at the end of the century. Yes. That changed the lives of all the families in it."
)
HANGING = {"a", "an", "the", "about", "as", "at", "for", "from", "in", "into", "of", "on", "to", "until"}


@pytest.mark.parametrize("text", [TOWN, TOWN.lower().replace(",", "").replace(".", "")])
@pytest.mark.parametrize("count", [1, 2])
def test_no_cue_ends_on_an_article_or_preposition_or_leaves_a_word_alone(text, count):
    for width in range(26, 48):
        for event in cues(said(text), max_line_width=width, max_line_count=count):
            lines = [line.split() for line in event.plaintext.splitlines()]
            assert all(len(line) > 1 and line[-1] not in HANGING for line in lines), (width, lines)


@pytest.mark.parametrize("language", ["de", "und"])
def test_other_languages_have_their_own_articles(language):
    text = "wir fahren mit dem Zug von der Küste in die Berge und wandern dann zu einer Hütte an der Grenze"
    for width in range(24, 40):
        events = cues(Transcript((segment(text),), language), max_line_width=width, max_line_count=1)
        ends = {event.plaintext.split()[-1] for event in events}
        assert not ends & {"mit", "dem", "von", "der", "in", "die", "zu", "einer", "an"}, width


@pytest.mark.parametrize("format", ["srt", "vtt", "md"])
@pytest.mark.parametrize("length", [1, 7, 20])
def test_where_segments_end_does_not_show(format, length):
    words = said(TOWN).words
    parts = [words[index : index + length] for index in range(0, len(words), length)]
    segments = (Segment(p[0].start, p[-1].end, " ".join(word.word for word in p), p) for p in parts)
    assert Transcript(tuple(segments)).to_format(format) == said(TOWN).to_format(format)


@pytest.mark.parametrize(
    ("first", "gap", "second", "expected"),
    [
        ("I looked at the", 1.2, "company website.", ["I looked at the company website."]),
        ("We meet again", 1.2, "tomorrow.", ["We meet again tomorrow."]),
        ("We meet again", 1.2, "tomorrow at noon.", ["We meet again", "tomorrow at noon."]),
        ("We meet again.", 1.2, "Goodbye.", ["We meet again.", "Goodbye."]),
        ("I looked at the", 1.6, "company website.", ["I looked at the", "company website."]),
    ],
)
def test_a_cue_holds_a_hesitation_only_to_avoid_a_fault(first, gap, second, expected):
    before = segment(first)
    events = cues(Transcript((before, segment(second, before.end + gap))))
    assert [event.plaintext for event in events] == expected


def test_a_cue_stays_long_enough_to_read_where_the_silence_allows():
    quick = segment("Forty characters are spoken very hastily", pace=0.15)

    def first_end(next_start, **limits):
        return cues(Transcript((quick, segment("And then more.", next_start))), **limits)[0].end

    assert first_end(20) == 2000
    assert first_end(20, max_cps=10) == 4000
    assert first_end(3, max_cps=10) == 3000
    assert first_end(20, max_cps=1) == 7000
    assert first_end(20, max_cps=1000) == round(1000 * quick.end)
