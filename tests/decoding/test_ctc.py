import itertools
import math
from collections import defaultdict

import numpy as np
import pytest

from speechseq.decoding.beam_search import BEAM_THRESHOLD, BeamSearch
from speechseq.decoding.biasing.hotwords import Hotwords
from speechseq.decoding.biasing.scorer import Bias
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


def search_plainly(log_probs, bias, width):
    """Every path within the threshold is followed, in every frame. The blank is token 0."""

    def gains_of(tokens):
        state, total = bias.start(), 0.0
        for token in tokens:
            state, gain, *_ = bias.extend(state, token)
            total += gain
        return total, bias.finish(state)

    beam = {(): (0.0, -math.inf)}
    for row in log_probs.astype(float):
        scores = {tokens: np.logaddexp(*ends) + gains_of(tokens)[0] for tokens, ends in beam.items()}
        grown = defaultdict(lambda: [-math.inf, -math.inf])
        for (tokens, ends), token in itertools.product(beam.items(), np.argsort(-row)[: width + 2].tolist()):
            if scores[tokens] + row[token] >= max(scores.values()) + row.max() - BEAM_THRESHOLD:
                ways = [((*tokens, token) if token else tokens, np.logaddexp(*ends))]
                if tokens[-1:] == (token,):
                    ways = [(tokens, ends[1]), ((*tokens, token), ends[0])]
                for target, total in (way for way in ways if way[1] > -math.inf):
                    grown[target][token > 0] = np.logaddexp(grown[target][token > 0], total + row[token])
        ranked = sorted(grown, key=lambda tokens: -np.logaddexp(*grown[tokens]) - gains_of(tokens)[0])
        beam = {tokens: grown[tokens] for tokens in ranked[:width]}
    return {tokens: np.logaddexp(*ends) + sum(gains_of(tokens)) for tokens, ends in beam.items()}


@pytest.mark.parametrize("seed", range(20))
def test_the_paths_that_are_skipped_would_not_have_entered_the_beam(seed):
    vocabulary = Vocabulary(["_", "▁a", "▁cat", "▁zebu", "t", "'s", "q"], blank=0)
    bias, random = Bias(vocabulary, Hotwords({}, vocabulary), non_word_cost=4.0), np.random.default_rng(seed)
    logits = random.normal([4, 0, 0, 0, 0, 0, 0], 1 + seed % 5, (40, 7))
    log_probs = (logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)).astype(np.float32)
    (search := BeamSearch(0, width := 2 + seed % 7, scorer=bias)).feed(log_probs)
    found = {hypothesis.tokens: hypothesis.log_prob for hypothesis in search.hypotheses()}
    assert found == pytest.approx(search_plainly(log_probs, bias, width))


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
