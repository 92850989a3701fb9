import math
from collections import defaultdict

import numpy as np
import pytest

from speechseq.decoding.beam_search import BeamSearch
from speechseq.decoding.likelihood import text_log_prob
from speechseq.decoding.vocabulary import Vocabulary
from tests.support import planted

TOKENS = ["_", "▁", "▁a", "a", "b", "ab"]
VOCABULARY = Vocabulary(TOKENS, blank=0)


@pytest.mark.parametrize("seed", range(6))
def test_it_is_the_score_of_the_best_tokenisation_in_an_unpruned_search(seed):
    log_probs = np.log(np.random.default_rng(seed).dirichlet(np.ones(6), 4)).astype(np.float32)
    search, best = BeamSearch(0, width=10_000, threshold=math.inf), defaultdict(lambda: -math.inf)
    search.feed(log_probs)
    for hypothesis in search.hypotheses():
        if text := VOCABULARY.text(hypothesis.tokens):
            best[text] = max(best[text], hypothesis.log_prob)
    assert {text: text_log_prob(log_probs, text, VOCABULARY) for text in best} == pytest.approx(
        best, abs=1e-4
    )


def test_an_unusual_tokenisation_and_capitals_cost_nothing():
    log_probs = planted(["▁", "a", "b", "_", "▁a", "ab"] * 20, TOKENS)
    assert text_log_prob(log_probs, " AB  Aab" * 20, VOCABULARY) == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize("text", ["c", "a, b", "bbb", "a a a a a"])
def test_what_cannot_be_spelt_or_does_not_fit(text):
    assert text_log_prob(planted("____", TOKENS), text, VOCABULARY) == -math.inf


def test_no_frames():
    none = np.zeros((0, 6), np.float32)
    assert [text_log_prob(none, text, VOCABULARY) for text in ("", "a")] == [0, -math.inf]
