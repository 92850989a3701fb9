import numpy as np
import pytest

from speechseq.decoding.g2p import BLANK, PHONEMES
from speechseq.models.phonemes.features import HOPS_PER_TICK
from speechseq.wake.evidence import (
    FirstEvidence,
    PhonemeFit,
    SecondEvidence,
    SoundFit,
    SpellingFit,
    fit_phonemes,
    measure_edges,
)
from speechseq.wake.verifier import is_worth_checking, margin_of


def spikes(*path):
    """Each is a phoneme and its probability. The blank has the rest."""
    probabilities = np.full((len(path), len(PHONEMES)), 1e-9, np.float32)
    for row, (phoneme, probability) in zip(probabilities, path, strict=True):
        row[BLANK] = 1 - probability + 1e-9
        row[phoneme] = probability
    return np.log(probabilities)


def test_phonemes_peak_in_their_order():
    heard = spikes((3, 0.5), (9, 0.9), (5, 0.8), (5, 0.8), (9, 0.1), (7, 0.5))
    fit = fit_phonemes(heard, 1, 6, (5, 9, 7), score=-3.0)
    assert np.exp([fit.first_peak, fit.lowest_peak, fit.last_peak]) == pytest.approx([0.8, 0.1, 0.5])
    assert (fit.surplus, fit.phonemes_before) == pytest.approx((0.9 + 0.8 + 0.1 + 0.5 - 3, 0.5), abs=1e-5)


def test_a_phoneme_in_place_of_the_phrases_own_counts_and_a_blank_does_not():
    def surest_other(*middle):
        return 1 - np.exp(
            -fit_phonemes(spikes((5, 0.9), *middle, (7, 0.9)), 0, 9, (5, 9, 7), -3.0).surest_other
        )

    assert surest_other((9, 0.01)) == pytest.approx(0, abs=0.01)
    assert surest_other((5, 0.9), (9, 0.9)) == pytest.approx(0, abs=0.01)
    assert surest_other((12, 0.8)) == pytest.approx(0.8, abs=0.01)


def test_a_stretch_shorter_than_its_phrase_still_has_a_fit():
    assert np.isfinite(fit_phonemes(spikes((5, 0.9)), -4, 1, (5, 9, 7), score=-40.0)).all()


@pytest.mark.parametrize("gain", [1, 1e-4])
def test_the_edges_are_in_decibels_over_what_came_before_and_after(gain):
    by_tick = np.array([10.0] * 20 + [1.0] * 2 + [100.0] * 10 + [0.1] * 6 + [500.0] * 2, np.float32)
    power = gain * np.repeat(by_tick, HOPS_PER_TICK)[:, None] * np.ones(80, np.float32)
    assert measure_edges(power, 22, 32) == pytest.approx((10, 20, 30), abs=0.01)


def evidence(kind, score, phonemes=8, chance=-16.0):
    fit = PhonemeFit(
        score, 1.0, score / phonemes, score / 2, score / phonemes, score / phonemes, 0.0, 0.0, 0.0
    )
    second = SecondEvidence(
        SpellingFit(score, 0.2, 0.0, 0.0, 0), SoundFit(fit, 0.0) if kind == "full" else None
    )
    return FirstEvidence(fit, chance, phonemes, 2.4, 25.0, 30.0, 25.0), None if kind == "light" else second


@pytest.mark.parametrize("kind", ["light", "spelling", "full"])
@pytest.mark.parametrize(("phonemes", "chance"), [(2, -2.0), (4, -7.0), (8, -16.0), (60, -150.0)])
def test_a_better_fit_never_does_worse_and_a_clear_call_fires_at_any_length(kind, phonemes, chance):
    margins = [margin_of(*evidence(kind, score, phonemes, chance)) for score in np.linspace(-150, -1, 40)]
    assert margins == sorted(margins)
    assert margins[0] < -4
    assert margins[-1] > 0


def test_what_the_recogniser_is_not_asked_about_fires_at_no_sensitivity():
    assert not is_worth_checking(-100)
    assert is_worth_checking(-4)
