import itertools
import math
from collections import defaultdict

import numpy as np
import pytest

from speechseq.decoding.beam_search import BeamSearch
from speechseq.decoding.ctc import GreedySearch
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import to_words
from tests.support import planted


def new_search(blank, beam):
    return GreedySearch(blank) if beam == 1 else BeamSearch(blank, beam)


def random_log_probs(frames, tokens, seed):
    return np.log(np.random.default_rng(seed).dirichlet(np.ones(tokens), frames)).astype(np.float32)


def enumerated(log_probs, blank):
    """The probability of every token sequence, by walking every path."""
    totals = defaultdict(float)
    for path in itertools.product(range(log_probs.shape[1]), repeat=len(log_probs)):
        tokens = tuple(token for token, _ in itertools.groupby(path) if token != blank)
        totals[tokens] += math.exp(log_probs[range(len(path)), path].sum())
    return totals


def words_of(path, tokens, beam, peak=0.9999):
    search = new_search(blank=0, beam=beam)
    search.feed(planted(path, tokens, peak))
    return to_words(search.hypotheses()[0].spikes, Vocabulary(tokens, blank=0))


@pytest.mark.parametrize("seed", range(12))
def test_an_unpruned_beam_equals_brute_force(seed):
    log_probs, blank = random_log_probs(frames=1 + seed % 6, tokens=4, seed=seed), seed % 4
    search = BeamSearch(blank, width=10_000, threshold=math.inf)
    search.feed(log_probs)
    scores = [hypothesis.log_prob for hypothesis in search.hypotheses()]
    assert scores == sorted(scores, reverse=True)
    found = {hypothesis.tokens: math.exp(hypothesis.log_prob) for hypothesis in search.hypotheses()}
    assert found == pytest.approx(enumerated(log_probs, blank), rel=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_the_default_beam_finds_the_best_sequence(seed):
    log_probs, search = random_log_probs(frames=6, tokens=3, seed=seed), new_search(blank=0, beam=10)
    search.feed(log_probs)
    totals = enumerated(log_probs, blank=0)
    assert search.hypotheses()[0].tokens == max(totals, key=totals.get)
    assert len(search.hypotheses()) == 10


@pytest.mark.parametrize(("beam", "best"), [(1, ()), (2, (1,))])
def test_a_beam_sums_paths_where_greedy_follows_one(beam, best):
    search = new_search(blank=0, beam=beam)
    search.feed(np.log([[0.6, 0.4], [0.6, 0.4]], dtype=np.float32))
    assert search.hypotheses()[0].tokens == best


@pytest.mark.parametrize("beam", [1, 10])
def test_feeding_in_pieces_and_forking_change_nothing(beam):
    log_probs = random_log_probs(
        frames=1500, tokens=3, seed=0
    )  # far past where plain probabilities underflow
    whole, pieces = new_search(0, beam), new_search(0, beam)
    whole.feed(log_probs)
    for piece in np.split(log_probs, [0, 1, 2, 40, 700]):
        pieces.fork().feed(log_probs[:9])
        pieces.feed(piece)
    assert [h.spikes for h in pieces.hypotheses()] == [h.spikes for h in whole.hypotheses()]
    assert -1500 < pieces.hypotheses()[0].log_prob == pytest.approx(whole.hypotheses()[0].log_prob)


@pytest.mark.parametrize("beam", [1, 10])
def test_characters(beam):
    words = words_of("ttt_h_eee___ ___qqq__", list("_ theq"), beam)
    assert [word[:3] for word in words] == [("the", 0, 9), ("q", 16, 19)]
    assert words_of("ee_e", list("_e"), beam)[0].text == "ee"


@pytest.mark.parametrize("beam", [1, 10])
def test_subwords_with_times_and_probabilities(beam):
    tokens = ["_", "▁", "▁go", "ing", "on", "<unk>"]
    words = words_of(["_", "▁go", "_", "ing", "ing", "▁", "_", "_", "on", "<unk>"], tokens, beam, peak=0.9)
    assert [word[:4] for word in words] == [
        ("going", 1, 5, pytest.approx(0.81)),
        ("on", 8, 9, pytest.approx(0.9)),
    ]


def test_a_word_never_extends_through_a_pause():
    words = words_of(["▁used", *"_" * 20, "paper"], ["_", "▁used", "paper"], beam=10)
    assert [word[:3] for word in words] == [("used", 0, 1), ("paper", 21, 22)]
