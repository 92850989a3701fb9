"""Gathers what a trigger detector learns from: the phrase, its look-alikes, other speech and noise."""

import difflib
import logging
import random
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.units import SAMPLE_RATE
from speechseq.decoding.dictionary import dictionary_text
from speechseq.decoding.g2p import (
    BLANK,
    LETTERS,
    names_of,
    spelt,
)
from speechseq.decoding.keyword_spotting import KeywordSearch
from speechseq.errors import AudioError
from speechseq.models.phonemes.features import HOPS_PER_TICK, Leveller, pooled
from speechseq.models.phonemes.model import phoneme_network
from speechseq.progress import Progress
from speechseq.training.wake import voices
from speechseq.training.wake.augmentation import power_of
from speechseq.wake.calibration import common_words
from speechseq.wake.enrolment import Take
from speechseq.wake.first_stage import BANDS, heard_in
from speechseq.wake.phrases import Phrase, spelt_out_words, typed_phrase, words_of

TAIL_HOPS = 16  # kept after the last phoneme's tick
_LEAD_HOPS = 16
_MOST_BACKGROUND_SECONDS = 3600
_BACKGROUND_BLOCK_SECONDS = 4
_log = logging.getLogger(__name__)


class Material(NamedTuple):
    """Mel power. Each take of the phrase ends `TAIL_HOPS` after it."""

    recorded: list[Floats]
    synthetic: list[Floats]
    similar: list[Floats]
    speech: list[Floats]
    background: list[Floats]

    def split(self) -> tuple["Material", "Material"]:
        """For training, and every fifth held out."""
        kept = ([sound for index, sound in enumerate(kind) if index % 5 < 4] for kind in self)
        return Material(*kept), Material(*(kind[4::5] for kind in self))


def gather(
    phrase: Phrase,
    pronunciations: Mapping[str, str],
    takes: Sequence[Take],
    backgrounds: Sequence[Path],
    effort: float,
    progress: Progress,
) -> Material:
    chance = random.Random(0)
    words = _speakable(phrase, pronunciations)
    others = [word for word in common_words() if word not in words]

    def script(takes: int, look_alikes: int, sentences: int) -> list[list[str]]:
        counts = [max(round(count * effort), 5) for count in (takes, look_alikes, sentences)]
        return [
            [" ".join(words) + chance.choice(".,!?") for _ in range(counts[0])],
            chance.choices(similar, k=counts[1]) if similar else [],
            [" ".join(chance.choices(others, k=chance.randint(2, 7))) for _ in range(counts[2])],
        ]

    similar = similar_phrases(words, phrase)
    spoken: list[list[Floats]] = [[], [], []]
    piper_voices = voices.piper_voices()
    progress("Synthesising speech", 0, 1 + len(piper_voices))
    if voices.has_espeak():
        with ThreadPoolExecutor(2) as pool:
            for kind, lines in zip(spoken, script(150, 250, 400), strict=True):
                seeds = [random.Random(chance.random()) for _ in lines]
                kind += pool.map(power_of, pool.map(voices.espeak, lines, seeds))
    for done, voice in enumerate(piper_voices, 1):
        progress("Synthesising speech", done, 1 + len(piper_voices))
        parts = (
            script(30, 15, 10) if "high" in voice.name else script(50, 60, 60)
        )  # "high" is five times slower
        files = voices.piper([line for lines in parts for line in lines], voice)
        for kind, lines in zip(spoken, parts, strict=True):
            kind += map(power_of, islice(files, len(lines)))
    return Material(
        [_cut_to_phrase(mel_power(take.samples, BANDS), phrase) for take in takes],
        [_cut_to_phrase(power, phrase) for power in spoken[0]],
        spoken[1],
        spoken[2],
        list(_background(backgrounds, effort, progress)),
    )


def similar_phrases(words: list[str], phrase: Phrase) -> list[str]:
    """The phrase with one word left out, or changed for one that sounds much like it."""
    entries = [line.split("\t") for line in dictionary_text().split("\n")[1:-1]]
    found = [" ".join(words[:at] + words[at + 1 :]) for at in range(len(words))] * 5 if words[1:] else []
    for at, word in enumerate(words):
        names = names_of(typed_phrase(word, {}).pronunciations[0])
        edge, matcher = min(len(names), 5), difflib.SequenceMatcher(b=names.split())
        alike = []
        for other, other_names in entries:
            if other_names[:edge] == names[:edge] or other_names[-edge:] == names[-edge:]:
                matcher.set_seq1(other_names.split())
                alike.append((matcher.ratio(), other))
        found += [" ".join([*words[:at], other, *words[at + 1 :]]) for _, other in sorted(alike)[-80:]]
    return [text for text in found if _differs(text, phrase)]


def _differs(text: str, phrase: Phrase) -> bool:
    """In at least two of the phrase's sounds: one is within the range of accents."""
    for sounds in typed_phrase(text, {}).pronunciations:
        for wanted in phrase.pronunciations:
            shared = sum(
                block.size for block in difflib.SequenceMatcher(a=sounds, b=wanted).get_matching_blocks()
            )
            if len(wanted) - shared < 2:
                return False
    return True


def _speakable(phrase: Phrase, pronunciations: Mapping[str, str]) -> list[str]:
    """English words that the synthetic voices will say about rightly."""
    words: list[str] = []
    for word, how in spelt_out_words(phrase.text, pronunciations):
        if how and how.isupper():
            words.append(spelt(typed_phrase(word, pronunciations).pronunciations[0]))
        else:
            words += words_of(how or word)
    return words if set("".join(words)) <= set(LETTERS) else [spelt(phrase.pronunciations[0])]


def _cut_to_phrase(power: Floats, phrase: Phrase) -> Floats:
    hush = np.tile(np.percentile(power, 5, axis=0).astype(np.float32), (48, 1))
    power = np.concatenate([hush, power, hush])[: (len(power) + 96) // HOPS_PER_TICK * HOPS_PER_TICK]
    log_probs = heard_in(Leveller().feed(pooled(power)), phoneme_network()).log_probs
    scores, starts = KeywordSearch(phrase.pronunciations, BLANK).feed(log_probs, 0)
    last, variant = np.unravel_index(scores.argmax(), scores.shape)
    start, end = starts[last, variant] * HOPS_PER_TICK, (last + 1) * HOPS_PER_TICK
    return power[max(start - _LEAD_HOPS, 0) : end + TAIL_HOPS]


def _background(files: Sequence[Path], effort: float, progress: Progress) -> Iterator[Floats]:
    """From all over a large collection, and no more than fits the time."""
    files, left = random.Random(0).sample(files, len(files)), _MOST_BACKGROUND_SECONDS * effort
    for done, path in enumerate(files):
        progress("Reading background audio", done, len(files))
        share = max(left / (len(files) - done) / _BACKGROUND_BLOCK_SECONDS, 4)
        try:
            for block in islice(AudioFile(path, _BACKGROUND_BLOCK_SECONDS), int(share)):
                left -= len(block) / SAMPLE_RATE
                if len(block) > SAMPLE_RATE // 4:
                    yield mel_power(block, BANDS)
        except AudioError as error:
            _log.warning("Skipped: %s", error)
        if left <= 0:
            break
