import csv
import json
import math

import numpy as np
import pytest

from speechseq import SpeechseqError
from speechseq.evaluation.scores.metrics import Bleu, Conventions, WordErrorRate
from speechseq.evaluation.scores.normalising import normalised
from speechseq.evaluation.scores.significance import Resampling
from speechseq.evaluation.scores.wordnet import installed_wordnet

CATS = ("the cat is on the mat", "there is a cat on the mat")


@pytest.fixture
def score(command, write):
    def score_lines(outputs, *references, options=(), text=False):
        flags = [flag for n, lines in enumerate(references) for flag in ("--ref", write(f"ref{n}", *lines))]
        return command("score", write("hyp", *outputs), *flags, *options, *["--json"] * (not text))

    return score_lines


def test_the_official_bleu_of_nine_systems(corpus, command):
    folder = corpus.DATA / "text/wmt22-de-en"
    with (folder / "automatic-scores.tsv").open() as file:
        official = {
            (r["system"], r["metric"]): float(r["score"]) for r in csv.DictReader(file, delimiter="\t")
        }
    systems = {name: folder / f"generaltest2022.de-en.hyp.{name}.en" for name, _ in official}
    first, *others = systems
    flags = [f"--ref={folder}/generaltest2022.de-en.ref.{name}.en" for name in "AB"]
    flags += [f"--compare={systems[name]}" for name in others]
    result = command("score", systems[first], *flags, "--metric=bleu", "--resamples=0", "--json")
    found = [result["bleu"], *(scores["bleu"]["score"] for scores in result["compared"].values())]
    assert len(found) == 9
    assert found == pytest.approx([official[name, "bleu-all"] for name in systems], abs=0.01)
    result = command("score", systems[first], flags[0], "--metric=chrF", "--resamples=0", "--json")
    assert result["chrf"] == pytest.approx(official[first, "chrf-A"], abs=0.01)


@pytest.mark.parametrize(
    ("output", "shown"),
    [("the " * 7, "1-grams 2/7 = 28.6"), ("the cat the cat on the mat", "2-grams 4/6 = 66.7")],
)
def test_precisions_are_clipped(score, output, shown):
    printed = score([output], CATS[:1], CATS[1:], options=["--metric=bleu"], text=True)
    assert shown in printed
    assert "nrefs:2|case:mixed|eff:no|tok:13a" in printed


def test_a_short_output_pays_the_brevity_penalty(score):
    result = score(["the cat is on"], CATS[:1], options=["--metric=bleu"])
    assert result["details"]["bleu"]["brevity_penalty"] == pytest.approx(math.exp(1 - 6 / 4))
    assert result["bleu"] == pytest.approx(100 * math.exp(1 - 6 / 4))


def test_edits_precision_and_recall(score):
    result = score(["a x c d e", ""], ["a b c d", "f g"], options=["--metric=wer,cer,precision,recall,F"])
    wer = result["details"]["wer"]
    assert [wer[name] for name in ("substitutions", "deletions", "insertions", "words")] == [1, 2, 1, 6]
    scores = [result[name] for name in ("wer", "cer", "precision", "recall", "f1")]
    assert scores == pytest.approx([400 / 6, 600 / 10, 300 / 5, 300 / 6, 600 / 11])


def test_the_normaliser_can_be_turned_off(score):
    texts = ["Mr. Grey\u2019s 25 colours, caf\u00e9"], ["mister grey's twenty five colors cafe\u0301"]
    assert score(*texts, options=["--metric=wer"])["wer"] == 0
    assert score(*texts, options=["--metric=wer", "--normalizer=none"])["wer"] == pytest.approx(500 / 6)


@pytest.mark.parametrize("mark", ["...", "\u2026", "..", "?..", " ...", '..."', ". . .", "!", " \u2014"])
def test_punctuation_does_not_count(mark):
    for normalizer in ("english", "basic"):
        marked = normalised(f"Well{mark} I paid $5.50{mark} for it{mark}", normalizer)
        assert marked == normalised("well i paid $5.50 for it", normalizer)
    assert normalised("wait...5 or twenty\u2026 $", "english") == "wait 5 or 20"


def test_the_published_normaliser_counts_an_ellipsis(score):
    texts = ["so it goes"], ["So it goes..."]
    assert score(*texts, options=["--metric=wer"])["wer"] == 0
    assert score(*texts, options=["--metric=wer", "--normalizer=whisper"])["wer"] == 25


def test_each_line_takes_its_nearest_reference(score):
    assert score(["a b", "c d"], ["a b", "x y"], ["x y", "c d"], options=["--metric=wer"])["wer"] == 0


def test_the_normaliser_is_whispers(corpus):
    from huggingface_hub import hf_hub_download
    from transformers.models.whisper.english_normalizer import EnglishTextNormalizer

    with open(hf_hub_download("openai/whisper-tiny", "normalizer.json"), "rb") as file:  # noqa: PTH123
        theirs = EnglishTextNormalizer(json.load(file))
    clips = corpus.clips("speech/commonvoice") + corpus.clips("speech/other", "quick.jsonl")
    texts = [clip.text for clip in clips] + ["I dunno the cause, kinda sorta $5.50..."]
    assert [normalised(text, "whisper") for text in texts] == [theirs(text).strip() for text in texts]


def test_meteor_without_wordnet_matches_stems_and_says_so(score, monkeypatch, tmp_path):
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))
    result = score(["dogs barked car"], ["dog barking auto"], options=["--metric=meteor"])
    assert result["meteor"] == pytest.approx(100 * 2 / 3 * (1 - 0.5 / 2**3))
    assert "stems only" in result["details"]["meteor"]["variant"]


def test_meteor_with_wordnet_matches_synonyms(score):
    if not installed_wordnet():
        pytest.skip("WordNet is not installed")
    result = score(["dogs barked car"], ["dog barking auto"], options=["--metric=meteor"])
    assert result["meteor"] == pytest.approx(100 * (1 - 0.5 / 3**3))
    assert result["details"]["meteor"]["variant"] == "stems and synonyms"


def error_counts(errors):
    return np.array([(count, 0, 0, 10) for count in errors], float)


def test_the_interval_is_as_wide_as_theory_says():
    errors = np.random.default_rng(0).binomial(10, 0.2, 400)
    low, high = Resampling().interval(WordErrorRate(Conventions()), error_counts(errors))
    assert (low + high) / 2 == pytest.approx(10 * errors.mean(), abs=0.2)
    assert high - low == pytest.approx(2 * 1.96 * 10 * errors.std() / 20, rel=0.1)


def test_pairing_finds_a_small_steady_difference_and_no_other():
    metric, random = WordErrorRate(Conventions()), np.random.default_rng(0)
    errors = random.integers(0, 9, 100)
    worse = Resampling().compare(metric, error_counts(errors), error_counts(errors + (np.arange(100) < 12)))
    assert worse["difference"] == pytest.approx(1.2)
    assert worse["p"] < 0.01 < worse["interval"][0]
    for other in (errors, random.permutation(errors)):
        assert Resampling().compare(metric, error_counts(errors), error_counts(other))["p"] > 0.9


def test_a_short_line_can_have_a_bleu_of_its_own():
    bleu = Bleu(Conventions())
    assert bleu.score_of_line(bleu.count(["good day"], [["good day"]])[0]) == pytest.approx(100)


@pytest.mark.parametrize("end", ["\r\n", "\r", " \n"])
def test_files_as_editors_save_them(command, write, end):
    reference = write("ref", "one\u2028two", "three", "", "", end=end, encoding="utf-8-sig")
    result = command("score", "-", "--ref", reference, "--metric=wer", "--json", input="one two\nthree")
    assert (result["wer"], result["lines"]) == (0, 2)


@pytest.mark.parametrize(
    ("outputs", "references", "message"),
    [
        (["a"], ["a", "b"], "hyp, line 2: the line counts differ: it has 1, and .*ref0 has 2"),
        (["a", "b"], ["a"], "hyp, line 2: the line counts differ"),
        (["a", "b", "c"], ["a", " ", "c"], "ref0, line 2: the reference is empty"),
        ([], [], "ref0, line 1: the reference is empty"),
        (["9" * 5000], ["a"], "is too long"),
        (["a"], ["[noise]"], "leaves no word"),
    ],
)
def test_bad_files_are_named(score, outputs, references, message):
    with pytest.raises(SpeechseqError, match=message):
        score(outputs, references, options=["--metric=wer"])
