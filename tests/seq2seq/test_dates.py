"""Each option of the attention decoder trains, and does what it is for."""

import time
from datetime import date
from functools import cache

import pytest
import torch

from speechseq.progress import no_progress
from speechseq.seq2seq import translator_network as translator
from speechseq.seq2seq.training import dates
from speechseq.seq2seq.training.sentence_pairs import Example
from speechseq.seq2seq.training.translation import fit, teacher_forced
from speechseq.training import job

pytestmark = pytest.mark.slow

EXACT, AIM, COVERAGE = "exact dates", "attention on the right word", "coverage loss"


class BagOfWords(torch.nn.Module):
    def __init__(self, vocabulary, width, dropout):
        super().__init__()
        self.embedding = torch.nn.Embedding(vocabulary, 2 * width)

    def forward(self, tokens):
        return self.embedding(tokens.clamp(min=0))


@pytest.fixture(scope="module")
def corpus():
    return dates.dates_corpus()


@pytest.fixture(scope="module")
def trained(corpus, tmp_path_factory):
    @cache
    def train(bag_of_words=False, **keys):
        options = dates.DatesOptions(steps=100, mixed_precision=False, **keys)
        run = job.Job(
            options, tmp_path_factory.mktemp("run"), torch.device("cpu"), no_progress, time.monotonic()
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(job, "_plot", lambda *_: None)
            if bag_of_words:
                patch.setattr(translator, "TextEncoder", BagOfWords)
            torch.manual_seed(0)
            networks = fit(run, options, corpus)
            return dates.measured(networks, corpus, options) | {"network": networks[0]}

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield train
    torch.set_num_threads(threads)


def test_a_date_as_it_is_spoken():
    text, links = dates.spoken(date(1991, 3, 25), "the day of month century year", weekday=True)
    assert text == "monday the twenty fifth of march nineteen ninety one"
    assert [(text.split()[i], " 1991-03-25"[j]) for i, j in links if j in (3, 4, 7, 10)] == [
        ("fifth", "5"),
        ("march", "3"),
        ("ninety", "9"),
        ("one", "1"),
    ]
    assert (
        dates.spoken(date(2005, 1, 30), "month day century year", False)[0]
        == "january thirtieth twenty oh five"
    )


@pytest.mark.parametrize("context", ["additive", "dot", "general", "concat"])
def test_each_score_finds_the_words_and_beats_a_fixed_vector(trained, context):
    figures = trained(context=context, conditional=False)
    assert figures[EXACT] > 0.85 > 0.3 > trained(context="none")[EXACT]
    assert figures[AIM] > 0.4  # even attention gives 0.14


def test_reversal_helps_the_start_of_the_source(trained, corpus):
    def year_and_day(**keys):
        network = trained(context="none", **keys)["network"]
        decoded, targets = teacher_forced(network, corpus.validation, bool(keys))
        right = (decoded.logits.argmax(1).view(targets.shape) == targets).float()
        return right[:, 3:5].mean(), right[:, 9:11].mean()

    (year, day), (reversed_year, reversed_day) = year_and_day(), year_and_day(reverse_source=True)
    assert reversed_day > day + 0.1
    assert year > reversed_year + 0.1


def test_a_conditional_cell_attends_by_the_token_just_written(trained, corpus):
    source, target, _ = corpus.validation[0]
    examples = [Example(source, target[:3]), Example(source, [*target[:2], target[5]])]

    def moved(figures):
        weights = teacher_forced(figures["network"], examples)[0].weights
        return (weights[0, 3] - weights[1, 3]).abs().sum()

    assert trained()[EXACT] > 0.85
    assert moved(trained()) > 0.1 > 1e-5 > moved(trained(context="additive", conditional=False))


def test_position_bias_gives_order_to_an_encoder_that_has_none(trained):
    without, biased = trained(bag_of_words=True), trained(bag_of_words=True, position_bias=True)
    assert biased[EXACT] > without[EXACT] + 0.05


def test_guided_alignment_moves_attention_to_the_given_words(trained):
    guided = trained(guided_alignment=1)
    assert guided[EXACT] > 0.85
    assert guided[AIM] > 0.95 > 0.8 > trained()[AIM]


def test_coverage_spreads_attention(trained):
    covered = trained(coverage=0.1)
    assert covered[EXACT] > 0.7
    assert covered[COVERAGE] < 0.7 * trained()[COVERAGE]


def test_fertility_learns_that_a_month_gives_more_than_a_weekday(trained, corpus):
    figures = trained(coverage=0.1, fertility=4, guided_alignment=1)
    assert figures[EXACT] > 0.85
    source = corpus.sources.tokens("monday third march nineteen ninety one")
    example = Example(source, corpus.targets.tokens("1991-03-03"))
    fertility = teacher_forced(figures["network"], [example])[0].fertility[0]
    assert fertility[2] > 1.5 > 0.75 > fertility[0]


def test_symmetry_makes_the_two_directions_agree(trained):
    together = trained(symmetry=1)
    assert together[EXACT] > 0.85
    assert together["trace"] > 1.2 * trained(symmetry=1e-9)["trace"]
