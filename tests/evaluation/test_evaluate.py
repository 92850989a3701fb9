import base64
import io
import json
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from export.testbed.corpus import decode, write_wav
from speechseq import SpeechseqError, Word
from speechseq.cli.common.recognition import Recognition
from speechseq.evaluation.report.exhibits import exhibit
from speechseq.evaluation.report.pictures import Peak, sound_picture
from speechseq.evaluation.running import commit_lags, run_files
from tests.evaluation.planted import ctc_pipeline, frames, utterance_of
from tests.support import HELLO, HELLO_TEXT, RATE, WEATHER, encode_tracks, hiss, silence

MARKUP = '</td><script>alert("{{ 1 }}")</script>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append((self.tags[-1] if self.tags else None, text.strip()))

    def embedded(self, kind):
        return [base64.b64decode(s.partition(",")[2]) for s in self.sources if s.startswith(f"data:{kind}")]


def texts_in(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture
def manifest(write):
    def write_manifest(*entries):
        lines = ({"audio": str(audio), "text": text, "speaker": who} for audio, text, who in entries)
        return write("manifest.jsonl", *map(json.dumps, lines))

    return write_manifest


@pytest.fixture
def loaded(pipeline, monkeypatch):
    monkeypatch.setattr(Recognition, "load", lambda self: pipeline)


def test_scores_costs_and_the_report(command, loaded, manifest, write, tmp_path):
    wrong = HELLO_TEXT.replace("words", "birds")
    data = manifest(
        (HELLO, HELLO_TEXT.upper(), "right"), (write("bad.wav", "text"), "x", ""), (HELLO, wrong, MARKUP)
    )
    options = ["--report", tmp_path / "new/report.html", "-o", tmp_path, "--beams=1", "--json"]
    result = command("evaluate", data, *options, status=1)
    assert result["wer"] == pytest.approx(100 / 22)
    assert "bad.wav" in result["unreadable"][0]
    assert result["audio_seconds"] == pytest.approx(2 * len(decode(HELLO)) / RATE)
    assert result["peak_memory_bytes"] is None or result["peak_memory_bytes"] > 5e8
    assert 6e8 < result["model_bytes"] < 8e8
    assert [(group["speaker"], round(group["wer"])) for group in result["by_speaker"]] == [
        (MARKUP, 9),
        ("right", 0),
    ]
    assert [(group["length"], group["utterances"]) for group in result["by_length"]] == [("2 to 5 s", 2)]
    assert result["confusions"] == [{"reference": "birds", "output": "words", "count": 1}]
    assert result["attribution"]["shares"]["model"] == 100
    files = [tmp_path / "outputs.txt", "--ref", tmp_path / "references.txt"]
    assert command("score", *files, "--metric=wer", "--json")["wer"] == result["wer"]

    page = Page(tmp_path / "new/report.html")
    assert {("td", MARKUP), ("del", "birds"), ("ins", "words")} <= set(page.texts)
    assert "script" not in page.tags
    assert all(source.startswith("data:") for source in page.sources)
    [mp3], [_, picture] = page.embedded("audio"), page.embedded("image")
    assert len(decode(io.BytesIO(mp3))) == pytest.approx(len(decode(HELLO)), abs=RATE / 5)
    assert {"CTC spikes", "_this"} <= set(texts_in(picture))


def test_a_long_speaker_id_is_abridged_in_the_table(command, loaded, manifest, tmp_path):
    speaker = "0123456789abcdef" * 8
    options = ["--report", tmp_path / "r.html", "--no-attribution", "--json"]
    result = command("evaluate", manifest((HELLO, HELLO_TEXT, speaker)), *options)
    assert result["by_speaker"][0]["speaker"] == speaker
    assert ("td", "0123456789abcd…6789abcdef") in Page(tmp_path / "r.html").texts
    assert f'title="{speaker}"' in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("mode", [[], ["--live"]])
def test_warnings_about_a_recording_are_in_the_results(command, loaded, manifest, tmp_path, mode):
    path = encode_tracks(tmp_path / "a.mkv", [(hiss(0.5), {}), (hiss(0.5), {"title": "<i>Mic"})])
    options = ["--report", tmp_path / "report.html", "--worst=0", "--json", *mode]
    [utterance] = command("evaluate", manifest((path, "hello", "")), *options)["utterances"]
    assert "tracks 1 and 2 (<i>Mic)" in utterance["warnings"][0]
    assert any(utterance["warnings"][0] in text for _, text in Page(tmp_path / "report.html").texts)


def test_live(command, loaded, manifest):
    result = command("evaluate", manifest((HELLO, HELLO_TEXT, "")), "--live", "--json")
    assert result["wer"] == result["live"]["wer_as_files"] == 0
    assert 0.2 < result["live"]["lag"]["mean"] < 1
    assert "--live" in result["attribution"]["not_applicable"]


def test_whisper_translates_and_shows_its_attention(command, manifest, tmp_path):
    data = manifest((WEATHER, "Tomorrow will be cold and bright, with a little snow in the evening.", ""))
    options = ["--model=openai/whisper-tiny", "--task=translate", "--language=en", "--beam=1"]
    result = command("evaluate", data, *options, "--report", tmp_path / "r.html", "--json")
    assert 30 < result["bleu"] < 100
    assert result["attribution"]["shares"]["model"] == 100
    [picture] = Page(tmp_path / "r.html").embedded("image")
    assert {"attention", " rain"} <= set(texts_in(picture))


def test_lag_is_counted_for_words_that_both_hold():
    words = [Word("Hello,", 0, 1, 1), Word("big", 1, 2, 1), Word("world.", 2, 3, 1)]
    assert commit_lags([("hello", 1.5), ("pig", 2.5), ("world", 4)], words) == [0.5, 1]


def test_a_long_utterance_shows_its_worst_piece(tmp_path):
    utterance = utterance_of(tmp_path, "hello world twenty cats", chunks=2)
    write_wav(utterance.audio, [decode(utterance.audio), silence(30)])
    pipeline = ctc_pipeline(utterance, frames("hello", "world"), frames("mister", "six"))
    shown = exhibit(pipeline.model, run_files(pipeline, [utterance]).outcomes[0])
    assert 7 < shown.start < shown.end < 14
    assert "_mister" in texts_in(shown.svg)


def test_tokens_stay_text_in_pictures():
    tokens = ["$a^{$", "<b>", "語"]
    peaks = [Peak(token, 0.1, 1) for token in (*tokens, "\0")]
    assert set(tokens) <= set(texts_in(sound_picture(hiss(1), 0, peaks, [])))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--live", "--sweep"], "cannot be combined"),
        (["--beams=1-100"], "--beams takes numbers"),
        (["--beams=0"], "beam must be from 1"),
        (["--alphas=1"], "cannot normalise by length"),
        (["--report=manifest.jsonl"], "ends in .html"),
    ],
)
def test_bad_options(command, loaded, manifest, options, message):
    with pytest.raises(SpeechseqError, match=message):
        command("evaluate", manifest((HELLO, HELLO_TEXT, "")), *options)
