import math

import numpy as np
import pytest

from speechseq.decoding.phrase import PhraseScorer
from speechseq.decoding.vocabulary import Vocabulary
from tests.support import planted

PIECES = ["_", "▁", "▁a", "▁ab", "a", "b", "ba", "▁b", "x", "▁x"]


def best_match(letters, path):
    return max(PhraseScorer(letters, Vocabulary(PIECES, blank=0)).matches(planted(path, PIECES), ended=True))


@pytest.mark.parametrize(
    ("spoken", "start", "end"),
    [
        (["▁ab", "a"], 2, 4),
        (["▁a", "▁a", "_", "ba", "ba"], 2, 7),
        (["▁", "a", "b", "_", "a"], 3, 7),
        (["▁a", "▁b", "▁", "a"], 2, 6),
    ],
)
@pytest.mark.parametrize("after", [[], ["▁x"], ["_", "_", "_", "_", "x"]])
def test_a_phrase_matches_in_any_tokenisation(spoken, start, end, after):
    assert best_match("aba", ["▁x", "_", *spoken, *after]) == (pytest.approx(0, abs=0.01), start, end)


@pytest.mark.parametrize(
    ("letters", "spoken"),
    [
        ("aba", ["▁ab", "_"]),
        ("aba", ["▁ab", "a", "x"]),
        ("aba", ["▁x", "a", "ba"]),
        ("abb", ["▁a", "b", "b"]),
    ],
)
def test_a_phrase_does_not_match_part_of_itself_or_of_a_word(letters, spoken):
    assert best_match(letters, spoken).log_ratio < -8


def test_the_tokenisations_of_a_phrase_add_up():
    probabilities = np.full((2, len(PIECES)), 1e-9)
    probabilities[0, [PIECES.index("▁a"), PIECES.index("▁ab"), PIECES.index("▁x")]] = 0.2, 0.3, 0.5
    probabilities[1, [PIECES.index("ba"), PIECES.index("a")]] = 0.6, 0.4
    [*_, match] = PhraseScorer("aba", Vocabulary(PIECES, 0)).matches(np.log(probabilities), ended=True)
    assert math.exp(match.log_ratio) == pytest.approx((0.2 * 0.6 + 0.3 * 0.4) / (0.5 * 0.6))
