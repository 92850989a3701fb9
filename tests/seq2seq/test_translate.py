"""The stored model is the `dates` task at width 24, with guided alignment and position bias."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from speechseq.cli.main import app
from speechseq.errors import SpeechseqError
from speechseq.results import Segment, Word
from speechseq.seq2seq.sentences import attribution
from speechseq.seq2seq.subwords import Subwords
from speechseq.seq2seq.translator import Sentence, Translator
from speechseq.transcript import Transcript
from tests.support import json_lines, started

MODEL = Path(__file__).with_name("translator-format-1")
SPOKEN = "the third of march nineteen ninety one\n\njuly twenty fourth twenty oh five\n"
WRITTEN = "1991-03-03\n\n2005-07-24\n"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("spoken.txt").write_text(SPOKEN)
    Path("other.txt").write_text("1991-03-03\n\n2005-07-14\n")


def translate(*arguments):
    return CliRunner().invoke(app, ["translate", *arguments, f"--model={MODEL}"], catch_exceptions=False)


def test_a_stored_model_translates_piped_text_without_torch():
    code = "import sys; sys.modules['torch'] = None; from speechseq.cli.main import main; main()"
    with started(
        "translate", "-", "--model", MODEL, command=[sys.executable, "-c", code], stdin=-1
    ) as process:
        assert process.communicate("\ufeff" + SPOKEN.replace("\n", " \r\n")) == (WRITTEN, "")


def test_given_translations_are_scored_as_the_search_scores_them():
    found = json_lines(translate("spoken.txt", "-f", "json").stdout)
    right, blank, wrong = translate("spoken.txt", "--score", "other.txt").stdout.splitlines()
    assert (right, blank) == (f"{found[0]['log_probability']:.4f}\t1991-03-03", "")
    assert float(wrong.split()[0]) < found[2]["log_probability"] - 3
    assert found[0]["score"] == pytest.approx(found[0]["log_probability"] / 12**0.7)


def test_errors_are_put_down_to_the_model_or_the_search():
    result = translate("spoken.txt", "--ref", "other.txt")
    assert result.stdout == "correct\t1991-03-03\n\nmodel\t2005-07-24\n"
    assert "correct: 1, search: 0, model: 1, unscorable: 0" in result.stderr
    hot = ["spoken.txt", "--ref", "other.txt", "--temperature", "10", "--beam", "1"]
    assert translate(*hot).stdout.startswith("search\t")
    assert translate(*hot).stdout == translate(*hot).stdout != translate(*hot, "--seed", "5").stdout
    sentence = Translator([MODEL]).encode("may first twenty ten")
    assert attribution(sentence, sentence.score([]), "1 May 2010", 0.7)["cause"] == "unscorable"


def test_unknown_characters_get_a_warning():
    Path("odd.txt").write_text("may\nMAY\n5 may\n")
    assert "odd.txt, line 2 and 1 more: characters that the model has never" in translate("odd.txt").stderr


def test_the_alignment_has_a_line_for_each_line_and_the_map_names_the_words():
    translate("spoken.txt", "--alignment", "links.txt", "--attention", "map.svg")
    assert Path("links.txt").read_text() == "4-0\n\n0-0\n"
    assert "ninety" in Path("map.svg").read_text(encoding="utf-8")


def test_links_sum_attention_over_the_subwords_of_both_words(monkeypatch):
    letters = Subwords.learn(["abc"], 1)
    source, target = letters.tokens("a bc"), letters.tokens("c a")
    assert letters.pieces(source) == [" ", "a", " ", "b", "c"]
    rows = [[0, 0.4, 0.2, 0.2, 0.2, 0]] * 2 + [[0.2, 0, 0, 0, 0, 0.8], [0, 0.4, 0.5, 0, 0, 0.1], [0] * 6]
    monkeypatch.setattr(Sentence, "attention", lambda *_: np.array(rows))
    assert Sentence([], source, letters, letters).links(target) == [(1, 0), (0, 1)]


def test_a_transcript_is_translated_by_the_sentence_and_keeps_its_times():
    said = "june sixth nineteen sixty two. august ninth twenty eleven"
    words = tuple(Word(word, 2 * n / 4, (2 * n + 1) / 4, 1) for n, word in enumerate(said.split()))
    segments = Segment(0, 4.25, said, words), Segment(10, 12, "may first twenty ten", (), channel=2)
    Path("talk.json").write_text(Transcript(segments).to_format("json"))
    results = json_lines(translate("talk.json", "-f", "json").stdout)
    assert [(result["start"], result["end"]) for result in results] == [(0, 2.25), (2.5, 4.25), (10, 12)]
    assert results[1]["text"] == "2011-08-09"
    assert (
        "00:00:10,000 --> 00:00:12,000\n[Channel 2] 2010-05-01\n"
        in translate("talk.json", "-f", "srt").stdout
    )


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("one\n", ["spoken.txt", "--ref", "given"], "given, line 2: the line counts differ"),
        ("", ["spoken.txt", "-f", "srt"], "needs times"),
        ("", ["spoken.txt", "--alignment", "spoken.txt"], "would be overwritten"),
        ("", ["spoken.txt", "--alignment", "no/links"], "a folder that exists"),
        ("", ["spoken.txt", "--attention", "map.txt"], "must end in"),
        ("", ["spoken.txt", "--model", "."], "is not a model"),
        ("may\n" + "may " * 300, ["given"], "given, line 2: .* over 250 subwords"),
        ("1\n00:00:01,000 --> 00:00:02,000\nmay\n", ["given"], "line 2: these are subtitles"),
        (json.dumps({"segments": [{"text": "may"}]}), ["given"], "not a transcript"),
        ('{"segments": [', ["given"], "line 1: it is not the JSON"),
    ],
)
def test_bad_input_gets_one_line(content, arguments, message):
    Path("given").write_text(content)
    with pytest.raises(SpeechseqError, match=message):
        translate(*arguments)
    assert Path("spoken.txt").read_text() == SPOKEN
