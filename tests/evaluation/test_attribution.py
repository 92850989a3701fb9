import random

import pytest

from export.testbed.corpus import write_wav
from speechseq import SpeechseqError
from speechseq.evaluation.assessment import Assessment
from speechseq.evaluation.attribution import possible_cuts
from speechseq.evaluation.datasets import Utterance
from speechseq.evaluation.respelling import Respeller, words_of
from speechseq.evaluation.running import run_files
from speechseq.evaluation.sweep import sweep, trials_of
from speechseq.pipeline.stages import Pipeline
from tests.evaluation.planted import ListModel, ctc_pipeline, frames, utterance_of
from tests.support import hiss, silence, sound

# No one frame favours the word, but the sum of its paths does.
FAINT_WORLD = frames("hello", {"world": 0.45}, {"world": 0.45})


def attribution(pipeline, utterance, normalizer=None):
    return Assessment(pipeline.model, run_files(pipeline, [utterance]), normalizer).attribution()


def causes(*arguments):
    return [(found["cause"], found["reference"]) for found in attribution(*arguments)["findings"]]


def test_a_wider_beam_mends_what_is_blamed_on_the_search(tmp_path):
    utterance = utterance_of(tmp_path, "HELLO, World!")
    found = attribution(ctc_pipeline(utterance, FAINT_WORLD, beam=1), utterance)
    assert (found["shares"]["search"], found["shares"]["model"]) == (100, 0)
    assert found["advice"] == ["For the search's errors, try --beam 10."]
    assert causes(ctc_pipeline(utterance, FAINT_WORLD, beam=10), utterance) == []


def test_a_model_that_prefers_the_wrong_word_is_blamed(tmp_path):
    utterance = utterance_of(tmp_path, "hello world")
    found = attribution(ctc_pipeline(utterance, frames("hello", {"word": 0.6, "world": 0.3})), utterance)
    assert (found["shares"]["search"], found["shares"]["model"]) == (0, 100)
    [finding] = found["findings"]
    assert finding["output_score"] - finding["reference_score"] == pytest.approx(0.693, abs=0.01)


def test_hotwords_count_in_the_objective(tmp_path):
    utterance, heard = utterance_of(tmp_path, "hello world"), frames("hello", {"world": 0.6, "word": 0.39})
    pipeline = ctc_pipeline(utterance, heard, hotwords={"word": 2.0})
    assert causes(pipeline, utterance) == [("model", "hello world")]


@pytest.mark.parametrize(
    ("reference", "heard", "normalizer", "expected"),
    [
        ("Mr. 25", ["mister", "twenty", "five"], None, []),
        ("Hello, world.", ["hello", "world"], "none", ["writing"]),
        ("tomorrow", ["to", "morrow"], None, []),
        ("hello мир", ["hello", "world"], None, ["unscorable"]),
    ],
)
def test_neither_is_blamed(tmp_path, reference, heard, normalizer, expected):
    utterance = utterance_of(tmp_path, reference)
    found = causes(ctc_pipeline(utterance, frames(*heard)), utterance, normalizer)
    assert [cause for cause, _ in found] == expected


def test_an_unsure_word_is_dropped_only_where_no_voice_is_heard(tmp_path):
    noise = Utterance(write_wav(tmp_path / "noise.wav", [sound(hiss(1), hiss(0.5, 0.1), hiss(1))]), "no")
    for utterance, expected in ((noise, ["dropped"]), (utterance_of(tmp_path, "no"), [])):
        found = causes(ctc_pipeline(utterance, frames({"no": 0.7})), utterance)
        assert [cause for cause, _ in found] == expected


def test_silence_with_a_reference_was_dropped(tmp_path):
    utterance = Utterance(write_wav(tmp_path / "silence.wav", [silence(1)]), "hello")
    assert causes(ctc_pipeline(utterance), utterance) == [("dropped", "hello")]


def test_differences_of_writing_do_not_hide_a_failed_search(tmp_path):
    utterance = utterance_of(tmp_path, "[cough] Tomorrow, Mr. 26 cats")
    heard = frames("to", "morrow", "mister", "twenty", {"six": 0.45}, {"six": 0.45}, "cats")
    found = causes(ctc_pipeline(utterance, heard, beam=1), utterance)
    assert found == [("search", "to morrow mister twenty six cats")]


def test_each_chunk_is_judged_and_only_wrong_ones_are_encoded_again(tmp_path):
    utterance = utterance_of(tmp_path, "hello world twenty cats mister six", chunks=3)
    pipeline = ctc_pipeline(
        utterance, FAINT_WORLD, frames("twenty", "cats"), frames("mister", "five"), beam=1
    )
    assert causes(pipeline, utterance) == [("search", "hello world"), ("model", "mister six")]
    assert pipeline.model.encoder.calls[3:] == [
        0,
        1,
        2,
    ]  # the missing word could have been in the second
    utterance = utterance_of(tmp_path, "hello twenty cats mister six", chunks=3)
    assert causes(pipeline, utterance) == [("model", "mister six")]
    assert pipeline.model.encoder.calls[9:] == [2]


def test_a_word_missing_at_a_cut_goes_to_the_side_that_holds_it(tmp_path):
    utterance = utterance_of(tmp_path, "hello world cats", chunks=2)
    second = frames({"world": 0.45}, {"world": 0.45}, "cats")
    assert causes(ctc_pipeline(utterance, frames("hello"), second, beam=1), utterance) == [
        ("search", "world cats")
    ]


@pytest.mark.parametrize(
    ("reference", "output", "written"),
    [
        ("MISTER QUILTER HAS TWENTY FIVE CATS", "Mr. Quilter has 25 hats.", "Mr. Quilter has 25 cats."),
        ("THEN I SAW NEW YORK", "Then a saw new fork!", "Then I saw new York!"),
        ("WE MET JOHN SMITH THERE", "We met there.", "We met John Smith there."),
        ("AND SO IT ENDS WELL", "So it ends.", "And so it ends well."),
        ("SO IT ENDS", "And so it ends, well.", "So it ends."),
        ("HE IS GOD'S VOICE", "God's voice.", "He is God's voice."),
        ("SO SELF DELUDED", "So self-delude.", "So self-deluded."),
        ("IS ANY THING LEFT", "Is a knee left?", "Is anything left?"),
        ("HE LEFT THEN HE SLEPT", "He left. He slept.", "He left. Then he slept."),
        ("HE IS TWENTY SIX", "He is 25.", "He is 26."),
        ("Ask McKay, please", "Ask Mackie please.", "Ask McKay, please."),
    ],
)
def test_the_reference_is_scored_as_an_attention_model_writes(tmp_path, reference, output, written):
    utterance = utterance_of(tmp_path, reference)
    for log_prob, cause in ((-1.0, "search"), (-9.0, "model")):
        model = ListModel({output: -4.0, written: log_prob})
        assert causes(Pipeline(model), utterance) == [(cause, written)]


def test_length_normalisation_counts_in_the_objective(tmp_path):
    utterance = utterance_of(tmp_path, "Go home right now.")
    pipeline = Pipeline(ListModel({"Go home.": -3.0, "Go home right now.": -4.0}))
    found = [causes(pipeline.changed(alpha=alpha), utterance)[0][0] for alpha in (0, 1)]
    assert found == ["model", "search"]


def test_a_model_without_an_objective_says_so(tmp_path, monkeypatch):
    def refuse(*_):
        raise SpeechseqError("it cannot score a given text")

    utterance = utterance_of(tmp_path, "hello world")
    pipeline = ctc_pipeline(utterance, frames("hello"))
    monkeypatch.setattr(pipeline.model, "objective", refuse)
    found = attribution(pipeline, utterance)
    assert found == {"not_applicable": "it cannot score a given text"}


def test_any_reference_can_be_divided_and_respelt():
    chance, vocabulary = random.Random(0), ["a", "B.", "um", "25", "twenty", "five", "-", "Mr.", "你好", "$3"]
    for _ in range(150):
        reference, *outputs = (
            words_of(" ".join(chance.choices(vocabulary, k=chance.randrange(6)))) for _ in range(4)
        )
        respeller = Respeller("english", punctuates=chance.random() < 0.5)
        cuts = [[0], *possible_cuts(respeller, [*reference, "end"], outputs)]
        assert all(min(cuts[n]) <= min(cuts[n + 1]) for n in range(3))
        assert all(respeller.choices(reference, outputs[0]))


def test_a_sweep_encodes_each_chunk_once(tmp_path):
    utterance = utterance_of(tmp_path, "hello world twenty cats", chunks=2)
    model = ctc_pipeline(utterance, FAINT_WORLD, frames("twenty", "cats")).model
    sweep(trials := trials_of(Pipeline(model), [1, 2, 100], [model.settings.alpha]), [utterance])
    rows = Assessment(model, trials[0].run).swept(trials)
    assert [(row["beam"], row["wer"]) for row in rows] == [(1, 25), (2, 0), (10, 0), (100, 0)]
    assert model.encoder.calls == [0, 1]


def test_a_sweep_over_alpha(tmp_path):
    model = ListModel({"Go home.": -3.0, "Go home right now.": -4.0})
    sweep(trials := trials_of(Pipeline(model), [2], [0, 1]), [utterance_of(tmp_path, "go home right now")])
    rows = Assessment(model, trials[0].run).swept(trials)
    assert [(row["beam"], row["alpha"], row["wer"]) for row in rows] == [(2, 0, 50), (1, 0.7, 50), (2, 1, 0)]
