import tracemalloc

import numpy as np
import pytest

from speechseq.decoding.alignment.forced import Spelling, force_align
from speechseq.decoding.alignment.spool import Spool
from speechseq.decoding.vocabulary import Vocabulary

VOCABULARY = Vocabulary([*(f"▁{letter}" for letter in "abcdefgh"), *"abcdefgh", "<blank>"], 16)


def random_words(rng, count):
    return [Spelling([rng.integers(8), *rng.integers(8, 16, rng.integers(3))]) for _ in range(count)]


def spoken(rng, words, noise=0.5, pauses=range(4)):
    """Log-probabilities with the words planted in noise, and the first frame of each token."""
    path, starts = [], []
    for token in (token for word in words for token in word.tokens):
        path += [16] * max(rng.choice(pauses), path[-1:] == [token])
        starts.append(len(path))
        path += [token] * rng.integers(1, 3)
    logits = noise * rng.standard_normal((len(path), 17))
    logits[range(len(path)), path] += 10
    return (logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)).astype(np.float32), np.array(starts)


def token_starts(path):
    states, first = np.unique(path.states, return_index=True)
    return first[states % 2 == 1]


@pytest.mark.parametrize("seed", range(3))
def test_the_path_is_torchaudios(seed):
    import torch
    from torchaudio.functional import forced_align

    rng = np.random.default_rng(seed)
    words = random_words(rng, 400)
    log_probs, _ = spoken(rng, words, noise=1)
    # Frames where a token and the blank are close, so that the path is not simply the best of each frame.
    log_probs[:, 16] = np.maximum(
        log_probs[:, 16], log_probs.max(axis=1) + rng.uniform(-1, 1, len(log_probs))
    )
    tokens = np.array([token for word in words for token in word.tokens])
    labels, scores = forced_align(torch.tensor(log_probs[None]), torch.tensor(tokens[None]), blank=16)
    path = force_align(np.array_split(log_probs, 11), words, VOCABULARY)
    ours = np.where(path.states % 2, tokens[(path.states - 1) // 2], 16)
    assert (ours != log_probs.argmax(axis=1)).sum() > 100
    np.testing.assert_array_equal(ours, labels[0])
    np.testing.assert_array_equal(path.log_probs, scores[0])


def test_a_long_passage_that_was_not_said_is_passed_over():
    rng = np.random.default_rng(0)
    said, unsaid = random_words(rng, 200), [Spelling([0, 8, 8, 8, 8])] * 600
    log_probs, starts = spoken(rng, said, pauses=range(1, 4))
    path = force_align([log_probs], [*said[:100], *unsaid, *said[100:]], VOCABULARY)
    np.testing.assert_array_equal(token_starts(path), starts)


def test_long_audio_is_aligned_in_little_memory():
    rng = np.random.default_rng(0)
    words = random_words(rng, 1200)
    log_probs, starts = spoken(rng, words)
    with Spool() as blocks:
        for block in np.array_split(log_probs, 40):
            blocks.append(block)
        tracemalloc.start()
        path = force_align(blocks, words, VOCABULARY)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    np.testing.assert_array_equal(token_starts(path), starts)
    assert peak < len(log_probs) * 2 * len(starts) / 5  # of a byte for each frame and state
