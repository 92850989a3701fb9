"""Learns how well everyday speech fits a phrase by chance, and from that which stretches are candidates.

    python -m export.calibration

It scores thousands of random phrases on the speakers that the phoneme network did not train on, in noise.
Trained detectors depend on the result, so a new one needs a new version of their format.
"""

import json
import random
from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from export.phoneme_network import sounds_of, split_by_speaker, training_noises
from export.snippets import some_noise
from export.testbed.corpus import clips, with_noise
from speechseq.arrays import Floats
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.units import SAMPLE_RATE
from speechseq.decoding.dictionary import dictionary_text
from speechseq.decoding.g2p import BLANK
from speechseq.decoding.keyword_spotting import KeywordSearch
from speechseq.models.phonemes.features import Leveller, pooled
from speechseq.models.phonemes.model import phoneme_network
from speechseq.wake import DATA
from speechseq.wake.calibration import traits_of
from speechseq.wake.first_stage import BANDS, heard_in
from speechseq.wake.phrases import Phrase, letters_of

# Matches an hour, for the mean phrase.
RATES = {"candidate": 300, "alone": 0.2}
PHRASES = 4000
CHUNK_SAMPLES = round(3.2 * SAMPLE_RATE)
# A phrase that straddles two chunks is lost.
CHUNKS_AN_HOUR = 3600 / (3.2 - 0.6)
BEST = 20  # chunks of each phrase
Scores = NDArray[np.floating]


def samples() -> Iterator[Floats]:
    chance, noises = np.random.default_rng(0), [clip.samples() for clip in training_noises()]
    speech = np.concatenate([clip.samples() for clip in split_by_speaker()[1]])
    for chunk in speech[: len(speech) // CHUNK_SAMPLES * CHUNK_SAMPLES].reshape(-1, CHUNK_SAMPLES):
        noise = some_noise(CHUNK_SAMPLES, noises, chance)
        yield Leveller().feed(pooled(mel_power(with_noise(chunk, noise, decibels=10), BANDS)))


def random_phrases(sentences: list[list[str]]) -> list[Phrase]:
    """Of one to three words, everyday or rare. None is really spoken in the samples."""
    chance = random.Random(0)
    everyday = sorted({word for words in sentences for word in words})
    rare = [line.partition("\t")[0] for line in dictionary_text().split("\n")[1:-1]]
    running = [word for words in sentences for word in words]
    spoken = bytes(
        s for clip in split_by_speaker()[1] for w in clip.text.lower().split() for s in sounds_of(w)
    )
    phrases: list[Phrase] = []
    while len(phrases) < PHRASES:
        sources = chance.choices([everyday, rare, running], [3, 1, 1], k=chance.choice([1, 1, 2, 2, 2, 3]))
        words = [chance.choice(source) for source in sources]
        sounds = tuple(sound for word in words for sound in sounds_of(word))
        if 5 <= len(sounds) <= 16 and bytes(sounds[1:]) not in spoken and bytes(sounds[:-1]) not in spoken:
            phrases.append(Phrase(text := " ".join(words), (sounds,), (letters_of(text),)))
    return phrases


def best_scores(phrases: list[Phrase], chunks: list[Floats]) -> Scores:
    """[phrases, chunks]."""
    search, best = KeywordSearch([phrase.pronunciations[0] for phrase in phrases], BLANK), []
    for chunk in chunks:
        search.drop_paths_before(2**31)
        best.append(search.feed(heard_in(chunk, phoneme_network()).log_probs, 0)[0].max(axis=0))
    return np.stack(best, axis=1)


def fit_levels(phrases: list[Phrase], scores: Scores) -> tuple[dict[str, float], Scores]:
    """Ridge regression of each phrase's best scores on its traits: the weights, and the fitted levels."""
    traits = [traits_of(phrase.pronunciations[0]) for phrase in phrases]
    names = sorted({name for row in traits for name in row})
    table = np.array([[row.get(name, 0) for name in names] for row in traits])
    ridge = np.diag([1e-3 if name.islower() else 3.0 for name in names])
    weights = np.linalg.solve(table.T @ table + ridge, table.T @ np.sort(scores)[:, -BEST:].mean(axis=1))
    return dict(zip(names, weights.round(3).tolist(), strict=True)), table @ weights


def fit_threshold(levels: Scores, scores: Scores, passes: float) -> list[float]:
    """The line over the levels that lets the mean phrase pass so many times."""
    slope = np.polyfit(levels, np.sort(scores)[:, -max(round(passes), 1)], 1)[0]
    offset = np.sort(scores - slope * levels[:, None], axis=None)[-round(passes * len(levels))]
    return [round(float(slope), 3), round(float(offset), 3)]


def common(sentences: list[list[str]], hours: float) -> list[str]:
    """Words and runs of words that come up at least once an hour."""
    counts = Counter(
        " ".join(words[at : at + size])
        for words in sentences
        for size in (1, 2, 3)
        for at in range(len(words) - size + 1)
    )
    return sorted(text for text, count in counts.items() if count >= hours)


def main() -> None:
    training = clips("speech/train")
    sentences = [clip.text.lower().split() for clip in training]
    chunks, phrases = list(samples()), random_phrases(sentences)
    scores, hours = best_scores(phrases, chunks), len(chunks) / CHUNKS_AN_HOUR
    weights, levels = fit_levels(phrases, scores)
    learnt = {
        "thresholds": {name: fit_threshold(levels, scores, rate * hours) for name, rate in RATES.items()},
        "weights": weights,
        "common": ",".join(common(sentences, sum(clip.duration for clip in training) / 3600)),
    }
    (DATA / "calibration.json").write_text(json.dumps(learnt) + "\n", encoding="utf-8")
    print(learnt["thresholds"])


if __name__ == "__main__":
    main()
