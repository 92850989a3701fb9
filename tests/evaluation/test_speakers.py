import json

import pytest

from export.testbed.corpus import write_wav
from speechseq import SpeechseqError
from speechseq.evaluation.datasets import read_dataset
from speechseq.evaluation.scores.diarization import count_errors, summarise
from speechseq.results import Turn, Word
from tests.support import HELLO, HELLO_TEXT, run
from tests.two_voices import conversation


def test_der_and_wrong_words_of_a_planted_case():
    reference = [Turn(0, 4, "a"), Turn(1, 2, "a"), Turn(3, 8, "b")]
    found = [Turn(0, 5, "y"), Turn(5, 9, "x")]
    # The third is in overlap and the last in silence, so neither is judged.
    words = [Word("w", at, at + 0.2, 1, "y" if at < 5 else "x") for at in (0, 2, 3.5, 4.5, 6, 7, 8.5)]
    totals = summarise([count_errors(reference, found, words, 10)])
    assert totals == pytest.approx(
        {"der": 100 / 3, "wrong_speaker_words": 20, "words": 5, "right_counts": 1}
        | dict.fromkeys(("missed", "false_alarm", "confusion"), 100 / 9)
    )


def test_finding_nobody_misses_everything():
    totals = summarise([count_errors([Turn(0, 1, "a")], [], [], 2)])
    assert (totals["der"], totals["wrong_speaker_words"], totals["right_counts"]) == (100, None, 0)


def manifest(folder, *entries):
    lines = (json.dumps({"audio": str(HELLO)} | entry) + "\n" for entry in entries)
    (path := folder / "manifest.jsonl").write_text("".join(lines), encoding="utf-8")
    return path


def test_turns_are_lists_or_objects_and_follow_the_offset(tmp_path):
    turns = [[0, 0.5, "gone", None], [0.5, 2, "a", "so"], {"start": "0:02", "end": 9, "speaker": 7}]
    [utterance] = read_dataset(
        manifest(tmp_path, {"turns": turns, "offset": 1, "duration": 2}), with_turns=True
    )
    assert (utterance.reference, utterance.turns) == ("", (Turn(0, 1, "a"), Turn(1, 2, "7")))
    [counted] = read_dataset(manifest(tmp_path, {"text": "so", "turns": 12}), with_turns=True)
    assert counted.turns == ()


@pytest.mark.parametrize(
    "turn", [[2, 1, "a"], [0, 1], [0, 1, None], ["a", 0, 1], [None, 1, "a"], "0 1 a", {"start": 0}]
)
def test_a_bad_turn_names_its_line(tmp_path, turn):
    with pytest.raises(SpeechseqError, match=r"2: a turn"):
        read_dataset(manifest(tmp_path, {"text": "so"}, {"turns": [turn]}), with_turns=True)


def test_evaluate_scores_speakers_where_there_are_turns_and_words_where_there_is_text(
    tmp_path, speaker_model
):
    samples, turns = conversation()
    talk = {"audio": str(write_wav(tmp_path / "talk.wav", [samples])), "turns": turns}
    options = ("--plain", "--no-attribution", "--json", "--speaker-model", speaker_model)
    result = json.loads(run("evaluate", manifest(tmp_path, {"text": HELLO_TEXT}, talk), *options).stdout)
    assert (result["wer"], len(result["utterances"])) == (0, 1)
    speakers = result["speakers"]
    assert (speakers["wrong_speaker_words"], speakers["right_counts"]) == (0, 1)
    assert speakers["words"] > 30 and 0 < speakers["der"] < 15
