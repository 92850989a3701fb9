from itertools import groupby, product

import numpy as np
import pytest

from speechseq.decoding.keyword_spotting import KeywordSearch
from tests.support import planted


def best_by_enumeration(costs, to_begin, sequence):
    """Every path that ends at the last step, and has no blank at either end."""
    return max(
        (
            sum(costs[start + step, token] for step, token in enumerate(path)) - to_begin[start]
            for start in range(len(costs))
            for path in product(range(3), repeat=len(costs) - start)
            if path[0] and path[-1] and tuple(token for token, _ in groupby(path) if token) == sequence
        ),
        default=-np.inf,
    )


@pytest.mark.parametrize("seed", range(4))
def test_scores_equal_enumeration_however_the_steps_are_cut(seed):
    log_probs = np.log(np.random.default_rng(seed).dirichlet(np.ones(3), 6)).astype(np.float32)
    sequences = [(1,), (1, 2), (2, 1, 2)]
    to_begin, to_go_on = KeywordSearch(sequences, blank=0)._costs_of_context(log_probs)
    costs = log_probs - log_probs.max(axis=1, keepdims=True) - to_go_on[:, None]
    search = KeywordSearch(sequences, blank=0)
    scores = np.concatenate([search.feed(log_probs[:seed], 0)[0], search.feed(log_probs[seed:], seed)[0]])
    expected = [[best_by_enumeration(costs[: end + 1], to_begin, s) for s in sequences] for end in range(6)]
    np.testing.assert_allclose(scores, expected, atol=1e-5)


def test_a_planted_sequence_is_found_where_it_lies_unless_its_start_was_dropped():
    log_probs = planted("__ba_b_c__", "_abc")
    scores, starts = KeywordSearch([(1, 2, 3)], blank=0).feed(log_probs, 100)
    assert (scores.argmax(), starts[7, 0], scores.max() > -1) == (7, 103, True)
    search = KeywordSearch([(1, 2, 3)], blank=0)
    search.feed(log_probs[:5], 100)
    search.drop_paths_before(105)
    assert search.feed(log_probs[5:], 105)[0].max() < -9


def test_a_sequence_scores_best_after_a_pause_and_without_a_long_one_inside():
    def score(path):
        return KeywordSearch([(1, 2)], blank=0).feed(planted(path, "_abc"), 0)[0].max()

    assert score("c_c" + "_" * 10 + "a_b") == pytest.approx(0, abs=0.2)
    assert score("c_c___a_b") == pytest.approx(-4, abs=0.2)
    assert score("a" + "_" * 8 + "b") > -0.5 > -5 > score("a" + "_" * 40 + "b")
