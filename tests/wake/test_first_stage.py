import numpy as np

from speechseq.models.phonemes.features import HOPS_PER_TICK, TICK_SECONDS, WAKE_BANDS, Leveller
from speechseq.wake.first_stage import FIRST_STAGE_FILE, LOOKAHEAD_TICKS, heard_in, wake_network

POWER = np.exp(3 * np.random.default_rng(0).standard_normal((50 * HOPS_PER_TICK, WAKE_BANDS), np.float32))


def test_in_pieces_it_gives_what_it_gives_whole():
    network, leveller, parts = wake_network(), Leveller(), []
    state = network.initial_state()
    for piece in np.split(POWER, [4, 12, 100]):
        (log_probs, _), state = network.run(leveller.feed(piece), state)
        parts.append(log_probs)
    whole = heard_in(Leveller().feed(POWER), network).log_probs
    np.testing.assert_allclose(np.concatenate(parts)[LOOKAHEAD_TICKS:], whole, atol=1e-3)


def test_it_is_small_and_looks_little_ahead():
    assert FIRST_STAGE_FILE.stat().st_size < 3_000_000
    changed = POWER.copy()
    changed[30 * HOPS_PER_TICK :] = 1
    before, after = (heard_in(Leveller().feed(power), wake_network()).log_probs for power in (POWER, changed))
    first_moved = np.flatnonzero(np.abs(before - after).max(axis=1) > 1e-4)[0]
    assert 0 < (30 - first_moved) * TICK_SECONDS <= 0.3
