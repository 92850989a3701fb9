import csv
import io
import random
from itertools import pairwise

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from speechseq import Segment, SpeechseqError, Transcript, Word
from speechseq.formats.writers import WRITERS
from tests.formats.transcripts import AWKWARD, cues, read_by_ffmpeg, said, segment


def rambling(seed):
    rng, words, time = random.Random(seed), [], 0.0
    for _ in range(300):
        text = "".join(rng.choices("abcdé", k=rng.randint(1, 12))) + rng.choice(
            ["", "", "", "", "", ",", "."]
        )
        start = time + rng.choice([0, 0, 0, 0.08, 0.16, 0.4, 0.8] * 5 + [1.2, 30])
        words.append(Word(text, start, time := start + rng.uniform(0.04, 0.9), 1))
    return Transcript((Segment(0, time, " ".join(word.word for word in words), tuple(words)),), "und")


def test_the_files_follow_whispers_conventions():
    transcript = Transcript(
        (segment("Hello there, world.", 1.0004), segment("An hour has passed.", 3599.9996))
    )
    assert WRITERS["srt"](transcript) == (
        "1\n00:00:01,000 --> 00:00:01,950\nHello there, world.\n\n"
        "2\n01:00:00,000 --> 01:00:01,110\nAn hour has passed.\n\n"
    )
    assert WRITERS["vtt"](transcript) == (
        "WEBVTT\n\n00:01.000 --> 00:01.950\nHello there, world.\n\n"
        "01:00:00.000 --> 01:00:01.110\nAn hour has passed.\n\n"
    )
    assert WRITERS["tsv"](transcript) == (
        "start\tend\ttext\n1000\t1810\tHello there, world.\n3600000\t3601110\tAn hour has passed.\n"
    )


@pytest.mark.parametrize("format", ["srt", "vtt"])
@pytest.mark.parametrize(("width", "count", "seconds"), [(42, 2, 7), (16, 1, 7), (30, 3, 2)])
def test_cues_keep_their_limits_and_every_word(format, width, count, seconds):
    transcript = rambling(width)
    limits = {"max_line_width": width, "max_line_count": count, "max_cue_seconds": seconds}
    events = cues(transcript, format, **limits)
    words = iter(transcript.words)
    for event in events:
        lines = event.plaintext.splitlines()
        assert len(lines) <= count and max(map(len, lines)) <= width
        assert 0 < event.duration <= 1000 * seconds
        own = [next(words) for _ in event.plaintext.split()]
        assert event.plaintext.split() == [word.word for word in own]
        assert event.start == round(1000 * own[0].start)
        reading_ms = max(50 * len(event.plaintext) + 1, 600)
        assert event.end <= max(round(1000 * own[-1].end), event.start + reading_ms)
        for first, second in pairwise(own):
            assert second.start - first.end < (1 if first.word.endswith(".") else 1.5)
    assert next(words, None) is None
    assert all(first.end <= second.start for first, second in pairwise(events))
    ffmpegs = read_by_ffmpeg(transcript.to_format(format, **limits), format)
    assert ffmpegs == [(event.start, event.end, event.text) for event in events]


def test_cues_break_at_marks_and_lines_are_even():
    text = (
        "We left before dawn with Dr. Moss. When the ferry finally came into the harbour, "
        "nobody on the quay had the strength left to cheer."
    )
    assert [event.plaintext for event in cues(said(text))] == [
        "We left before dawn with Dr. Moss.",
        "When the ferry finally came\ninto the harbour,",
        "nobody on the quay\nhad the strength left to cheer.",
    ]


def test_without_marks_cues_break_at_a_pause():
    first, second = (
        "we left before dawn with the dog",
        "nobody on the quay had the strength left to cheer us on",
    )
    events = cues(Transcript((segment(first), segment(second, 2.7))))
    assert [" ".join(event.plaintext.split()) for event in events] == [first, second]


def test_a_language_without_spaces_gets_none():
    words = "今日 は 天気 が いい ので、 New York の 公園 まで 散歩 に 行き ました。 " + "あ" * 50
    transcript = Transcript((segment(words),), "ja")
    lines = [line for event in cues(transcript) for line in event.plaintext.splitlines()]
    assert "".join(lines) == words.replace(" ", "").replace("NewYork", "New York")
    assert max(map(cell_len, lines)) <= 42
    assert "今日は天気がいいので、New Yorkの" in transcript.to_format("md")
    assert cues(Transcript((segment("In Tokyo: 今日 は"),), "und"))[0].plaintext == "In Tokyo: 今日は"


def test_words_with_no_time_of_their_own_still_get_cues_in_order():
    events = cues(said("one. two. three. four.", pace=0), max_line_width=6, max_line_count=1)
    assert [event.plaintext for event in events] == ["one.", "two.", "three.", "four."]
    assert all(first.start < first.end <= second.start for first, second in pairwise(events))
    assert cues(Transcript((Segment(1, 3, "no word times", ()),)))[0].plaintext == "no word times"


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_text_stays_text_in_subtitles(format):
    text = said(f"{AWKWARD} tab\there new\n\nline").to_format(format, max_line_width=200)
    [(_, _, shown)] = read_by_ffmpeg(text, format)
    # FFmpeg's own escape for a brace.
    shown = shown.replace("\u2060", "").replace(r"\{{}", "{").replace(r"\{", "{").replace(r"\}", "}")
    assert shown == AWKWARD.replace("--->", "->").replace("-->", "->") + " tab here new line"


@pytest.mark.parametrize("mark", "<-")
def test_a_long_row_of_marks_is_written(mark):
    assert f"\n{mark * 400_000}\n" in said(mark * 400_000).to_format("srt")


def test_whatever_a_player_could_close_as_a_tag_is_spoilt():
    assert "\n<\u2060<\u20601> < 2\n" in said("<<1> < 2").to_format("srt")


def test_text_stays_text_in_tsv():
    texts = ["=1+1", "@a\tb\nc", '"Go," she said', '"open']
    table = Transcript(tuple(segment(text) for text in texts)).to_format("tsv")
    rows = list(csv.DictReader(io.StringIO(table), delimiter="\t"))
    assert [row["text"] for row in rows] == ["'=1+1", "'@a b c", *texts[2:]]


def test_text_stays_text_in_markdown():
    [paragraph] = [token for token in MarkdownIt().parse(said(AWKWARD).to_format("md")) if token.children]
    assert paragraph.children[-1].content == f" {AWKWARD}"


def test_markdown_has_timed_paragraphs_and_marks_doubt():
    transcript = Transcript((segment("I met Siobhan.", doubtful=["Siobhan."]), segment("Later on.", 3725)))
    assert (
        transcript.to_format("md") == "**[00:00:00]** I met [unclear: Siobhan].\n\n**[01:02:05]** Later on.\n"
    )
    assert said(" ".join(["on"] * 450)).to_format("md").count("**[") == 3


def test_doubt_in_markdown_is_no_question_and_stays_text():
    text = "Ask Jon Snow, or *him*? ... No."
    page = said(text, doubtful=["Jon", "Snow,", "*him*?"]).to_format("md")
    assert page == "**[00:00:00]** Ask [unclear: Jon Snow], or [unclear: \\*him\\*]? ... No.\n"
    assert "unclear" not in said(text, doubtful=["..."]).to_format("md")


def test_a_paragraph_is_not_broken_in_mid_sentence_by_a_pause():
    parts = (segment("So let's break it"), segment("up there.", 4), segment("Thank you.", 8))
    assert Transcript(parts).to_format("md").splitlines()[::2] == [
        "**[00:00:00]** So let's break it up there.",
        "**[00:00:08]** Thank you.",
    ]
    plain = (segment("good morning"), segment("thank you", 4))
    assert Transcript(plain).to_format("md").count("**[") == 2


@pytest.mark.parametrize("text", ["on " * 201 + "up there.", "Go on. " * 52 + "Up there."])
def test_a_long_paragraph_leaves_no_scrap_behind(text):
    assert said(text).to_format("md") == f"**[00:00:00]** {text}\n"


def test_channels_are_labelled_in_every_format():
    text = "Good morning, how may I help you on this fine day?"
    call = Transcript((segment(text, channel=1), segment("Hello.", 1, channel=2)))
    for format in ("txt", "md", "srt", "vtt"):
        assert "[Channel 1] Good morning" in call.to_format(format)
        assert "[Channel 2] Hello." in call.to_format(format)
    assert max(len(line) for event in cues(call) for line in event.plaintext.splitlines()) <= 42
    assert [line.split("\t")[3] for line in call.to_format("tsv").splitlines()] == ["channel", "1", "2"]
    assert [item["channel"] for item in call.to_dict()["segments"]] == [1, 2]


def test_no_speech_gives_valid_empty_files():
    files = {format: Transcript(()).to_format(format) for format in ("md", "srt", "vtt", "tsv")}
    assert files == {"md": "", "srt": "", "vtt": "WEBVTT\n\n", "tsv": "start\tend\ttext\n"}


def test_a_wrong_format_or_limit_is_named():
    with pytest.raises(SpeechseqError, match="one of txt, md"):
        said("a").to_format("doc")
    with pytest.raises(SpeechseqError, match="max cue seconds"):
        said("a").to_format("srt", max_cue_seconds=float("nan"))
    with pytest.raises(SpeechseqError, match="max cps"):
        said("a").to_format("srt", max_cps=0)
