"""Who said it, in each format."""

import csv
import html
import io
import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from speechseq import Segment, SpeechseqError, Transcript
from speechseq.cli.common.output import formats_of
from speechseq.results import Turn
from tests.formats.transcripts import AWKWARD, cues, read_by_ffmpeg, said, segment

PARTS = (
    segment("Shall we begin?", speaker="Ann Lee"),
    segment("I have notes.", 1, speaker="Ann Lee"),
    segment("Yes, please do.", 2, speaker="Speaker 2"),
)
TALK = Transcript(PARTS, turns=(Turn(0, 2.25, "Ann Lee"), Turn(2, 2.9, "Speaker 2")))


def test_every_format_breaks_at_a_turn_and_names_the_speaker():
    assert TALK.to_format("txt") == (
        "[Ann Lee] Shall we begin?\n[Ann Lee] I have notes.\n[Speaker 2] Yes, please do.\n"
    )
    assert TALK.to_format("md") == (
        "**[00:00:00] Ann Lee:** Shall we begin? I have notes.\n\n**[00:00:02] Speaker 2:** Yes, please do.\n"
    )
    assert [event.plaintext for event in cues(TALK)] == [
        "[Ann Lee] Shall we begin? I have notes.",
        "[Speaker 2] Yes, please do.",
    ]
    assert TALK.to_format("vtt").splitlines()[3::3] == [
        "<v Ann Lee>Shall we begin? I have notes.",
        "<v Speaker 2>Yes, please do.",
    ]
    assert TALK.to_format("tsv").splitlines()[::3] == [
        "start\tend\ttext\tspeaker",
        "2000\t2810\tYes, please do.\tSpeaker 2",
    ]
    assert TALK.to_format("rttm", recording_id="my call") == (
        "SPEAKER my_call 1 0.000 2.250 <NA> <NA> Ann_Lee <NA> <NA>\n"
        "SPEAKER my_call 1 2.000 0.900 <NA> <NA> Speaker_2 <NA> <NA>\n"
    )


@pytest.mark.parametrize("format", ["txt", "md", "srt", "vtt", "tsv", "rttm"])
def test_a_segment_with_two_speakers_is_written_as_two(format):
    apart = Transcript(PARTS[1:])
    together = Transcript((Segment(1, 2.81, apart.text, apart.words),))
    assert together.to_format(format) == apart.to_format(format)


def test_renaming_a_segments_speaker_is_enough():
    assert Transcript((replace(PARTS[2], speaker="Bo"),)).to_format("txt") == "[Bo] Yes, please do.\n"


def test_a_channel_and_a_speaker_are_both_named():
    call = said("Hello there.", channel=2, speaker="Bo")
    assert call.to_format("txt") == "[Channel 2, Bo] Hello there.\n"
    assert "<v Bo>[Channel 2] Hello there." in call.to_format("vtt")
    assert call.to_format("tsv") == "start\tend\ttext\tchannel\tspeaker\n0\t510\tHello there.\t2\tBo\n"


def test_text_marks_overlap_and_keeps_an_edited_text():
    talk = said("I think that is fine.", speaker="Bo", overlapped=["think", "that", "fine."])
    assert talk.to_format("txt") == "[Bo] I [overlap: think that] is [overlap: fine.]\n"
    edited = Transcript((replace(talk.segments[0], text="I thought it is fine."),))
    assert edited.to_format("txt") == "[Bo] I thought it is [overlap: fine.]\n"


def test_markdown_marks_overlap():
    talk = said("I think that is fine.", speaker="Bo", overlapped=["think", "that"], doubtful=["that", "is"])
    expected = "**[00:00:00] Bo:** I [overlap: think [unclear: that]] [unclear: is] fine.\n"
    assert talk.to_format("md") == expected


@pytest.mark.parametrize("name", ["Bo", "山田 太郎", "Professor Wolfeschlegelstein"])
def test_a_name_counts_towards_the_limits_of_a_cue(name):
    text = "We should reconsider the arrangements before the committee meets again next week."
    events = cues(said(text, speaker=name), max_line_width=32)
    for event in events:
        lines = event.plaintext.splitlines()
        assert lines[0].startswith(f"[{name}]") and len(lines) <= 2 and max(map(cell_len, lines)) <= 32
    assert " ".join(event.plaintext for event in events).replace(f"[{name}]", "").split() == text.split()


def test_a_name_stays_text():
    talk, name = said("Hello there.", speaker=f'{AWKWARD}\n\n"x"\t\\'), f'{AWKWARD} "x" \\'
    assert talk.to_format("txt") == f"[{name}] Hello there.\n"

    [paragraph] = [token for token in MarkdownIt().parse(talk.to_format("md")) if token.children]
    assert [child.content for child in paragraph.children if child.content] == [
        f"[00:00:00] {name}:",
        " Hello there.",
    ]
    assert [child.type for child in paragraph.children if not child.content and child.tag] == [
        "strong_open",
        "strong_close",
    ]

    [row] = csv.DictReader(io.StringIO(talk.to_format("tsv")), delimiter="\t")
    assert row["speaker"] == f"'{name}"

    vtt = talk.to_format("vtt")
    assert html.unescape(re.search("<v ([^<>]*)>Hello", vtt)[1]) == name and vtt.count("-->") == 1
    assert read_by_ffmpeg(vtt, "vtt")[0][2] == "Hello there."

    [(_, _, shown)] = read_by_ffmpeg(talk.to_format("srt", max_line_width=200), "srt")
    assert "<b>bold</b> <i>" in shown.replace("\u2060", "") and shown.endswith("] Hello there.")

    [fields] = csv.reader(io.StringIO(talk.to_format("rttm")), delimiter=" ")
    assert len(fields) == 10


def test_rttm_keeps_similar_names_apart():
    talk = Transcript((segment("One.", speaker="Ann Lee"), segment("Two.", 1, speaker="Ann_Lee")))
    assert len({line.split()[7] for line in talk.to_format("rttm").splitlines()}) == 2


def test_rttm_needs_speakers(tmp_path):
    assert Transcript(()).to_format("rttm") == ""
    with pytest.raises(SpeechseqError, match="no speakers"):
        said("Hello.").to_format("rttm")
    assert "rttm" in formats_of("all", tmp_path, has_speakers=True)
    assert "rttm" not in formats_of("all", tmp_path, has_speakers=False)
