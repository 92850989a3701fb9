"""Scores the scenes of `export.calls` against their own phrase, its rhymes, and other scenes' phrases."""

import random
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from export.calls import Scene
from export.phoneme_network import sounds_of
from speechseq.arrays import Floats
from speechseq.decoding.dictionary import dictionary_text
from speechseq.decoding.g2p import sounds_from
from speechseq.models.phonemes.features import TICK_SECONDS, TICKS_PER_FRAME, Leveller, pooled
from speechseq.models.phonemes.streaming import Heard
from speechseq.models.protocol import FrameModel
from speechseq.wake.candidates import Candidate, PhraseSearch
from speechseq.wake.evidence import features_of, weigh_first
from speechseq.wake.first_stage import heard_in, wake_network
from speechseq.wake.phrases import typed_phrase
from speechseq.wake.second_stage import SecondStage

CHANCE_PHRASES = 1000
# So many of the closest chance matches are all kept. Of the rest a share is, with a weight to make up for it.
CLOSEST_MATCHES = 1000
# Running speech is cut anywhere, so a match this early has no context, and one that crosses a cut is lost.
_EARLIEST_TICK, _LOST_SECONDS = 6, 0.9
_END_TICKS = 12  # a call ends this close to the end of what was heard


class Case(NamedTuple):
    kind: str  # "call", "rhyme", "running" or "isolated"; the last two are chance matches
    condition: str
    phrase: str
    weight: float  # how many it stands for; for a rhyme, the phonemes in which it differs
    is_synthetic: bool
    features: Floats


class Cases:
    def __init__(self, scenes: list[Scene], model: FrameModel) -> None:
        self._scenes, self._random = scenes, random.Random(0)
        self._heard = [heard_in(Leveller().feed(pooled(scene.power)), wake_network()) for scene in scenes]
        self._model = model
        calls = sorted({scene.phrase for scene in scenes if scene.phrase})
        self.phrases = [
            typed_phrase(text, {}) for text in self._random.sample(calls, min(len(calls), CHANCE_PHRASES))
        ]
        self.hours = (
            sum(
                len(heard.log_probs) * TICK_SECONDS - _LOST_SECONDS
                for scene, heard in zip(scenes, self._heard, strict=True)
                if not scene.phrase
            )
            / 3600
        )

    def calls_and_rhymes(self) -> Iterator[Case]:
        entries = (line.split("\t") for line in dictionary_text().split("\n")[1:-1])
        lexicon = {word: bytes(sounds_from(names)) for word, names, *_ in entries if word.isalpha()}
        for index, scene in enumerate(self._scenes):
            for text, distance in (
                [(scene.phrase, 0), *self._rhymes(scene.phrase, lexicon)] if scene.phrase else ()
            ):
                search = PhraseSearch([phrase := typed_phrase(text, {})])
                margins, starts, variants = (column[:, 0] for column in search.feed(self._heard[index]))
                tick = len(margins) - _END_TICKS + int(margins[-_END_TICKS:].argmax())
                candidate = search.candidate(phrase, variants[tick], starts[tick], tick + 1, margins[tick])
                kind = "rhyme" if distance else "call"
                yield self._case(kind, index, candidate, distance or 1, SecondStage(self._model, [phrase]))

    def chance_matches(self) -> Iterator[Case]:
        search, stage = PhraseSearch(self.phrases), SecondStage(self._model, self.phrases)
        columns, best, by_probe = np.arange(len(self.phrases)), [], []
        for scene, heard in zip(self._scenes, self._heard, strict=True):
            search.keywords.drop_paths_before(2**31)
            margins, starts, variants = search.feed(heard)
            earliest = scene.window.first_frame * TICKS_PER_FRAME if scene.phrase else _EARLIEST_TICK
            margins[starts < earliest] = -np.inf
            margins[:, self._nearly_said(scene.sentence or scene.phrase)] = -np.inf
            ticks = margins.argmax(axis=0)
            best.append(
                [variants[ticks, columns], starts[ticks, columns], ticks + 1, margins[ticks, columns]]
            )
            search.keywords.drop_paths_before(2**31)
            assert scene.window.phonemes is not None
            by_probe.append(
                search.feed(Heard(0, scene.window.phonemes, scene.window.phonemes))[0].max(axis=0)
            )
        matches = np.array(best).transpose(1, 0, 2)
        ranks = [
            (-m).argsort(axis=None).argsort() + 1 for m in (matches[3], matches[3] + 2 * np.array(by_probe))
        ]
        weights = np.maximum(np.minimum(*ranks) / CLOSEST_MATCHES, 1).reshape(matches[3].shape)
        kept = (np.random.default_rng(0).random(weights.shape) * weights < 1) & np.isfinite(matches[3])
        for index, column in np.argwhere(kept).tolist():
            variant, start, end, margin = matches[:, index, column]
            candidate = search.candidate(self.phrases[column], int(variant), int(start), int(end), margin)
            kind = "isolated" if self._scenes[index].phrase else "running"
            yield self._case(kind, index, candidate, weights[index, column], stage)

    def _case(self, kind: str, index: int, candidate: Candidate, weight: float, stage: SecondStage) -> Case:
        scene = self._scenes[index]
        first = weigh_first(candidate, self._heard[index].log_probs, scene.power, (0, 0))
        features = features_of(first, stage.evidence_for(candidate, scene.window))
        return Case(kind, scene.condition, candidate.phrase.text, weight, not scene.sentence, features)

    def _nearly_said(self, sentence: str) -> list[bool]:
        said = _phonemes_of(sentence)
        return [
            any(bytes(sounds[1:]) in said or bytes(sounds[:-1]) in said for sounds in phrase.pronunciations)
            for phrase in self.phrases
        ]

    def _rhymes(self, text: str, lexicon: dict[str, bytes]) -> Iterator[tuple[str, int]]:
        """One word swapped for a like one, and the phrase with a word that was not said."""
        words, own = text.split(), typed_phrase(text, {}).pronunciations
        at = self._random.randrange(len(words))
        near = process.extract(
            _phonemes_of(words[at]), lexicon, scorer=Levenshtein.distance, score_cutoff=3, limit=None
        )
        for distance in (1, 2, 3):
            if options := [word for _, found, word in near if found == distance]:
                rhyme = " ".join([*words[:at], self._random.choice(options), *words[at + 1 :]])
                variants = typed_phrase(rhyme, {}).pronunciations
                if not any(bytes(part) in bytes(said) for part in variants for said in own):
                    yield rhyme, distance
        extra = self._random.choice(self._random.choice(self.phrases).text.split())
        yield self._random.choice([f"{extra} {text}", f"{text} {extra}"]), len(sounds_of(extra))


def _phonemes_of(text: str) -> bytes:
    return bytes(sound for word in text.split() for sound in sounds_of(word))
