import itertools
import math

import numpy as np
import pytest

from speechseq.decoding.alignment.warping import first_steps
from speechseq.decoding.attention import Ensemble, Strategy, forced, search

END = 0


class Table:
    """A decoder that looks the next token's probabilities up by the tokens so far."""

    def __init__(self, probabilities):
        self.probabilities = probabilities

    def start(self):
        return self.rows([()])

    def step(self, state, parents, tokens):
        return self.rows([(*state[parent], token) for parent, token in zip(parents, tokens, strict=True)])

    def rows(self, prefixes):
        with np.errstate(divide="ignore"):
            return np.log([self.probabilities(prefix) for prefix in prefixes]).astype(np.float32), prefixes


def random_table(seed, tokens=4, longest=4):
    def probabilities(prefix):
        if len(prefix) == longest:
            return np.eye(tokens)[END]
        return np.random.default_rng([seed, len(prefix), *prefix]).dirichlet(np.ones(tokens))

    return Table(probabilities)


def by_hand(table, tokens, alpha):
    chances = [table.probabilities(tokens[:at])[token] for at, token in enumerate((*tokens, END))]
    return sum(map(math.log, chances)) / len(chances) ** alpha


@pytest.mark.parametrize("seed", range(20))
def test_a_beam_of_one_is_greedy(seed):
    table, tokens = random_table(seed, tokens=300, longest=6), ()
    while (token := int(table.probabilities(tokens).argmax())) != END:
        tokens += (token,)
    assert [c.tokens for c in search(table, END, 10, Strategy(beam=1))] == [tokens]


@pytest.mark.parametrize(("seed", "alpha"), list(itertools.product(range(5), (0, 0.7, 1))))
def test_a_wide_beam_ranks_every_text_as_scoring_it_does(seed, alpha):
    table = random_table(seed)
    texts = [text for length in range(5) for text in itertools.product((1, 2, 3), repeat=length)]
    found = search(table, END, 10, Strategy(beam=200, alpha=alpha))
    assert [c.tokens for c in found] == sorted(texts, key=lambda text: -by_hand(table, text, alpha))
    for candidate in found[:5]:
        expected = pytest.approx(by_hand(table, candidate.tokens, alpha), abs=1e-5)
        assert candidate.score(alpha) == expected
        assert forced(table, candidate.tokens, END).score(alpha) == expected


def test_alpha_lets_a_longer_text_win():
    table = Table(lambda prefix: [0.55, 0.45] if not prefix else [0, 1] if len(prefix) < 3 else [1, 0])
    assert search(table, END, 9, Strategy(beam=2, alpha=0))[0].tokens == ()
    assert search(table, END, 9, Strategy(beam=2))[0].tokens == (1, 1, 1)


def test_a_text_that_never_ends_is_cut_off_and_says_so():
    [only] = search(Table(lambda prefix: [0, 1]), END, 7, Strategy(beam=3))
    assert (only.tokens, only.ended) == ((1,) * 7, False)


@pytest.mark.parametrize(("temperature", "share"), [(1, 0.8), (2, 2 / 3), (0.1, 1)])
def test_samples_follow_the_temperature(temperature, share):
    table = Table(lambda prefix: [1, 0, 0] if prefix else [0, 0.8, 0.2])
    firsts = [search(table, END, 3, Strategy(temperature=temperature, seed=n))[0].tokens for n in range(600)]
    assert firsts.count((1,)) / len(firsts) == pytest.approx(share, abs=0.05)


def test_a_seed_gives_the_same_samples_with_the_models_own_scores():
    table = random_table(0, tokens=30)
    first, again, other = (search(table, END, 9, Strategy(4, temperature=1.5, seed=n)) for n in (1, 1, 2))
    assert first == again != other
    assert len(first) == 4
    assert first[0].score(1) == pytest.approx(by_hand(table, first[0].tokens, 1), abs=1e-5)


def test_an_ensemble_averages_log_probabilities():
    # By their mean probability the first token would win.
    members = [
        Table(lambda p, row=row: [1, 0, 0, 0] if p else row)
        for row in ([0, 0.9, 0.09, 0.01], [0, 0.01, 0.5, 0.49])
    ]
    [best] = search(Ensemble(members), END, 5, Strategy())
    assert best.tokens == (2,)
    assert best.score(0) == pytest.approx(math.log(0.09 * 0.5) / 2)


@pytest.mark.parametrize("seed", range(5))
def test_a_path_planted_in_noise_is_found(seed):
    random = np.random.default_rng(seed)
    edges = [0, *np.sort(random.choice(np.arange(1, 200), 20, replace=False)).tolist(), 200]
    affinities = random.uniform(-1.2, -0.8, (21, 200))
    for row, (start, end) in enumerate(itertools.pairwise(edges)):
        affinities[row, start:end] = 1
    assert first_steps(affinities) == edges[:-1]
