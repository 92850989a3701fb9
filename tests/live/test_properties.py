"""Seeded. A tiny random model stands in where the words do not matter."""

import itertools

import numpy as np
import pytest

import speechseq
from tests.support import HELLO, WAKE, WEATHER, cut_at_random, events_of, hiss, of_type, silence, sound

SEEDS = range(6)


@pytest.fixture(scope="module")
def tiny_recognizer(tiny_exports):
    """Random weights spell only non-words."""
    path = tiny_exports["float32"].path
    return speechseq.load(path, device="cpu", plain=True, threads=1, beam=2, non_word_cost=0)


@pytest.fixture(params=["captions", "wake"])
def new_stream(request, tiny_recognizer):
    listener = {"captions": tiny_recognizer, "wake": speechseq.WakeDetector("hey computer", light=True)}
    return listener[request.param].stream


def scene(seed):
    random = np.random.default_rng(seed)
    parts = [WAKE, HELLO, WEATHER, silence(random.uniform(0, 3)), hiss(random.uniform(0, 3))]
    return sound(*(parts[index] for index in random.permutation(len(parts))))


@pytest.mark.parametrize("seed", SEEDS)
def test_any_way_of_cutting_gives_the_same_events(new_stream, seed):
    samples, rate = scene(seed), (16_000, 17_000)[seed % 2]
    blocks = cut_at_random(samples, (2, 30, 1000)[seed % 3], seed)
    with_crumbs = [part for block in blocks for part in (block[:0], block[:1], block[1:])]
    expected = events_of(new_stream(rate), samples)
    assert expected
    assert events_of(new_stream(rate), *with_crumbs) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_values_that_are_not_sound_count_as_silence(new_stream, seed):
    clean, rate, random = scene(seed), (16_000, 17_000)[seed % 2], np.random.default_rng(seed)
    spoilt, places = clean.copy(), [*random.integers(len(clean), size=50), *range(3000)]
    clean[places], spoilt[places] = 0, random.choice([np.nan, np.inf, -np.inf], len(places))
    expected = events_of(new_stream(rate), clean)
    assert expected
    assert events_of(new_stream(rate), spoilt) == expected


@pytest.mark.parametrize("samples", [[], [0.5], [np.nan]])
def test_next_to_nothing_gives_no_wake_and_no_words(recognizer, samples):
    for listener in (recognizer, speechseq.WakeDetector("hey computer", light=True)):
        assert events_of(listener.stream(), np.array(samples, np.float32)) == []


def test_commits_are_never_taken_back(recognizer):
    """With the real model, since a random one commits nothing."""
    checked = 0
    for seed in SEEDS[:3]:
        events = events_of(recognizer.stream(step=0.08 * (8 - seed)), scene(seed))
        words = [word for commit in of_type(events, "commit") for word in commit.words]
        assert all(first.end <= second.start for first, second in itertools.pairwise(words))
        committed = []
        for event in events:
            if event.type == "commit":
                committed += event.words
            elif event.type == "final":
                committed = []
            elif committed:  # after a final in mid-speech, earlier commits may stand before these
                assert " ".join(word.word for word in committed) in event.text
                checked += 1
    assert checked > 5
