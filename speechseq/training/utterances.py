"""Recordings with their text, as examples for a CTC network."""

import logging
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.activity import SILENT_POWER
from speechseq.audio.chunking import MARGIN_FRAMES
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME_SECONDS, HOPS_PER_FRAME, SAMPLE_RATE
from speechseq.decoding.spelling import Speller
from speechseq.errors import AudioError, SpeechseqError
from speechseq.evaluation.datasets import Utterance
from speechseq.pipeline.stages import Pipeline
from speechseq.progress import Progress
from speechseq.recognizer import Recognizer
from speechseq.text.script import script_words

LONGEST_SECONDS = 30
# Numbers, acronyms and short forms, which can be said in several ways.
_AMBIGUOUS = re.compile(r"\d|[A-Z]{2}|\b(Dr|St)\b")
_log = logging.getLogger(__name__)


class CtcExample(NamedTuple):
    utterance: Utterance
    power: Floats  # mel power, in whole frames
    tokens: list[int]

    @property
    def seconds(self) -> float:
        return len(self.power) / HOPS_PER_FRAME * FRAME_SECONDS


def skip(problem: SpeechseqError) -> None:
    _log.warning("Skipped %s", problem)


def usable_examples(
    utterances: Sequence[Utterance], pipeline: Pipeline, progress: Progress
) -> list[CtcExample]:
    """The others are reported."""
    model, examples = pipeline.model.ctc("be trained"), []
    speller = Speller(model.vocabulary, heard="")
    for done, utterance in enumerate(utterances):
        progress("Reading", done, len(utterances))
        try:
            power = _power_of(utterance, model.chunking.mel_bands)
            text = utterance.reference.lower() if utterance.reference.isupper() else utterance.reference
            if _AMBIGUOUS.search(text):
                heard = Recognizer(pipeline).transcribe(
                    np.concatenate([*utterance.recording()]), sample_rate=SAMPLE_RATE
                )
                tokens = _tokens_of(text, Speller(model.vocabulary, heard.text))
            else:
                tokens = _tokens_of(text, speller)
            examples.append(_checked(CtcExample(utterance, power, tokens)))
        except AudioError as error:  # it names the file
            skip(error)
        except SpeechseqError as error:
            skip(SpeechseqError(f"{utterance.name}: {error}"))
    return examples


def split(
    examples: Sequence[CtcExample], share: float, most: int, seed: int
) -> tuple[list[CtcExample], list[CtcExample]]:
    """For training and for validation. All examples of one text fall on the same side."""
    texts = sorted({tuple(example.tokens) for example in examples})
    if len(texts) < 2:
        raise SpeechseqError(f"training needs usable readings of 2 texts or more, and has {len(texts)}")
    count = min(max(round(share * len(texts)), 1), len(texts) - 1, most)
    random = np.random.default_rng(seed)
    held = {texts[index] for index in random.permutation(len(texts))[:count]}
    # Shuffled, since there may be time to validate on only the first.
    mixed = [examples[index] for index in random.permutation(len(examples))]
    return [e for e in mixed if tuple(e.tokens) not in held], [e for e in mixed if tuple(e.tokens) in held]


def _power_of(utterance: Utterance, bands: int) -> Floats:
    """Without the quiet at its ends, as a file is read."""
    timeline = Timeline(bands)
    for block in utterance.recording():
        timeline.feed(block)
        if timeline.seconds > LONGEST_SECONDS:
            raise SpeechseqError(f"it is longer than {LONGEST_SECONDS} s; cut it into sentences")
    timeline.finish()
    active = np.flatnonzero(timeline.active(0, timeline.end))
    if not len(active) or timeline.power(0, timeline.end).max() <= SILENT_POWER:
        raise SpeechseqError("it is silent")
    start, end = (
        max(int(active[0]) - MARGIN_FRAMES, 0),
        min(int(active[-1]) + 1 + MARGIN_FRAMES, timeline.end),
    )
    return timeline.power(*timeline.without_silent_edges(start, end))


def _tokens_of(text: str, speller: Speller) -> list[int]:
    tokens = []
    for word in script_words(text):
        if (spelt := speller.tokens(word.text)) is None:
            raise SpeechseqError(
                f"there is no telling how {word.text!r} was said; write it out in English words"
            )
        tokens += spelt
    return tokens


def _checked(example: CtcExample) -> CtcExample:
    # CTC emits a token a frame at most, and a blank between two that are the same.
    needed = len(example.tokens) + sum(first == second for first, second in pairwise(example.tokens))
    if needed * HOPS_PER_FRAME > len(example.power):
        raise SpeechseqError(f"its text is too long for its {example.seconds:.1f} s of sound")
    return example
