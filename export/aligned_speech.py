"""Where each word lies in the speech that the wake word learns from."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from export.phoneme_network import sounds_of
from export.snippets import Aligned, align
from export.testbed.corpus import Clip
from export.transcripts import read_transcripts
from export.wake_speech import read_powers, spoken_words
from export.workers import map_on_all_cores

# The phoneme network knows the read speech already, and has heard none of the other microphones.
_NEW_SPEECH_WEIGHT = 2.0
_SENTENCE_WORDS = 18


class Utterance(NamedTuple):
    clip: Clip
    aligned: Aligned


def align_speech(folder: Path, chosen: list[Clip]) -> list[Utterance]:
    """A clip without a text has the recogniser's. Those that cannot be aligned are left out."""
    transcripts = read_transcripts(folder)
    told = [(clip, spoken_words(clip.text or transcripts.get(clip.path, ""))) for clip in chosen]
    return list(filter(None, map_on_all_cores(partial(_align_clip, folder), told)))


def draw_utterances(utterances: list[Utterance], chance: np.random.Generator) -> Iterator[Utterance]:
    weights = np.array(
        [
            max(len(aligned.words) / _SENTENCE_WORDS, 1)
            * (_NEW_SPEECH_WEIGHT if "train-more" in clip.path.parts else 1)
            for clip, aligned in utterances
        ]
    )
    while True:
        yield from (utterances[at] for at in chance.choice(len(weights), 1000, p=weights / weights.sum()))


def _align_clip(folder: Path, told: tuple[Clip, list[str]]) -> Utterance | None:
    clip, words = told
    with suppress(RuntimeError):
        if words:
            return Utterance(clip, align(read_powers(folder, clip)[0], list(map(sounds_of, words))))
    return None
