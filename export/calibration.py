"""Learns how well everyday speech fits a phrase by chance, and from that the wake word's thresholds.

    python -m export.calibration

It scores thousands of random phrases on the speakers that the first stage did not train on, in noise.
"""

import json
import random
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

import speechseq
from benchmarks.corpus import clips, with_noise
from export.phoneme_network import sounds_of, split_by_speaker, training_noises
from export.snippets import some_noise
from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import SAMPLE_RATE
from speechseq.decoding.dictionary import dictionary_text
from speechseq.decoding.keyword_spotting import KeywordSearch
from speechseq.models.phonemes.features import Leveller, pooled
from speechseq.models.protocol import FrameModel
from speechseq.recognizer import model_of
from speechseq.wake.calibration import Thresholds, combined, traits_of
from speechseq.wake.candidates import Candidate
from speechseq.wake.dictionary import BLANK, DATA
from speechseq.wake.first_stage import heard_in
from speechseq.wake.phrases import Phrase, letters_of
from speechseq.wake.second_stage import SecondStage, Window, excerpt_of

# Candidates, and false alarms, an hour for the mean phrase.
RATES = Thresholds(candidate=300, alone=0.2, combined=0.2)
PHRASES, PHRASES_FOR_BOTH_STAGES = 4000, 800
CHUNK_SAMPLES = round(3.2 * SAMPLE_RATE)  # about what the second stage reads
# A phrase that straddles two chunks is lost.
CHUNKS_AN_HOUR = 3600 / (3.2 - 0.6)
BEST = 20  # chunks of each phrase
Scores = NDArray[np.floating]


class Sample(NamedTuple):
    features: Floats
    window: Window


def samples(model: FrameModel) -> Iterator[Sample]:
    chance, noises = np.random.default_rng(0), [clip.samples() for clip in training_noises()]
    speech = np.concatenate([clip.samples() for clip in split_by_speaker()[1]])
    for chunk in speech[: len(speech) // CHUNK_SAMPLES * CHUNK_SAMPLES].reshape(-1, CHUNK_SAMPLES):
        noise = some_noise(CHUNK_SAMPLES, noises, chance)
        (timeline := Timeline(model.chunking.mel_bands)).feed(with_noise(chunk, noise, decibels=10))
        features = Leveller().feed(pooled(timeline.power(0, timeline.end)))
        yield Sample(features, excerpt_of(model, timeline, 0))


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


def first_stage_scores(phrases: list[Phrase], chunks: list[Sample]) -> tuple[Scores, NDArray[np.int64]]:
    """[phrases, chunks]: the best score, and the ticks at which it starts and ends."""
    search, best, spans = KeywordSearch([phrase.pronunciations[0] for phrase in phrases], BLANK), [], []
    for chunk in chunks:
        search.drop_paths_before(2**31)
        scores, starts = search.feed(heard_in(chunk.features).log_probs, 0)
        best.append(scores.max(axis=0))
        last = scores.argmax(axis=0)
        spans.append(np.column_stack([starts[last, range(len(last))], last + 1]))
    return np.stack(best, axis=1), np.stack(spans, axis=1)


def combined_scores(
    model: FrameModel, phrase: Phrase, chunks: list[Sample], first: Scores, spans: NDArray[np.int64]
) -> list[float]:
    stage, scores = SecondStage(model, [phrase]), []
    for index in np.argsort(-first)[:BEST]:
        candidate = Candidate(phrase, spans[index, 0], spans[index, 1], first[index], RATES)
        scores.append(combined(first[index], stage.verify(chunks[index].window, candidate)))
    return scores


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
    model, training = (
        model_of(speechseq.load(device="cpu", plain=True)).ctc("be measured"),
        clips("speech/train"),
    )
    sentences = [clip.text.lower().split() for clip in training]
    chunks, phrases = list(samples(model)), random_phrases(sentences)
    first, spans = first_stage_scores(phrases, chunks)
    weights, levels = fit_levels(phrases, first)
    both = [
        combined_scores(model, phrases[n], chunks, first[n], spans[n]) for n in range(PHRASES_FOR_BOTH_STAGES)
    ]
    hours = len(chunks) / CHUNKS_AN_HOUR
    learnt = {
        "thresholds": {
            "candidate": fit_threshold(levels, first, RATES.candidate * hours),
            "alone": fit_threshold(levels, first, RATES.alone * hours),
            "combined": fit_threshold(levels[: len(both)], np.array(both), RATES.combined * hours),
        },
        "weights": weights,
        "common": ",".join(common(sentences, sum(clip.duration for clip in training) / 3600)),
    }
    (DATA / "calibration.json").write_text(json.dumps(learnt) + "\n", encoding="utf-8")
    print(learnt["thresholds"])


if __name__ == "__main__":
    main()
