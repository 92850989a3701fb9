"""Fits the weights of `speechseq/live/commits.py` on the live steps of training speech, and prints them.

python -m export.commit_rule [SECONDS]  # of each of the two sets; 360 by default
"""

import random
import sys
from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile

import numpy as np
from scipy.optimize import minimize  # type: ignore[import-untyped]

from export.testbed.corpus import Clip, clips
from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME
from speechseq.decoding.words import FrameWord
from speechseq.live.commits import Committer, extract_features, is_same_word
from speechseq.live.utterance import Utterance
from speechseq.models.protocol import AnyModel
from speechseq.pipeline.loading import load_pipeline
from speechseq.pipeline.stages import unformat_words

_STEP_FRAMES = 6
_LATER_FRAMES = 12  # a word that a step still has so long after its end would not have gained by waiting
_WEIGHT_DECAY = 0.15

Step = tuple[int, list[FrameWord]]  # the frame at which it ends, and its words


def choose_clips(folder: str, seconds: float) -> list[Clip]:
    """Without speechocean762, whose children and learners of English read unusually."""
    usable = [clip for clip in clips(folder) if clip.text and not clip.speaker.startswith("so")]
    random.Random(0).shuffle(usable)
    starts = accumulate((clip.duration for clip in usable), initial=0.0)
    return usable[: len(list(takewhile(lambda start: start < seconds, starts)))]


def record(model: AnyModel, samples: Floats) -> tuple[list[Step], list[FrameWord]]:
    """The steps of one utterance, and its whole reading."""
    timeline, decoder, committer = Timeline(model.chunking.mel_bands), model.streaming_decoder(0), Committer()
    steps = []
    for end in range(_STEP_FRAMES, len(samples) // FRAME + 1, _STEP_FRAMES):
        timeline.feed(samples[timeline.end * FRAME : end * FRAME])
        words = unformat_words(model, decoder.decode(timeline, committer.last, committer.expected_last(end)))
        committer.settle(words, end)
        steps.append((end, words))
    timeline.feed(samples[timeline.end * FRAME :])
    return steps, Utterance(model, 0).read(timeline, timeline.end).words


def extract_rows(steps: Sequence[Step], whole: Sequence[FrameWord]) -> Iterator[Floats]:
    """The features of each uncommitted word at each step, negated if the word lasted."""
    committer = Committer()
    for edge, words in steps:
        before = committer.pending
        for word in committer.settle(words, edge) + committer.pending:
            later = [other for end, others in steps if end >= word.end + _LATER_FRAMES for other in others]
            lasted = any(is_same_word(word, other) for other in (*whole, *later))
            agreed = any(is_same_word(word, other) for other in before)
            if word.end < edge:
                yield np.multiply(extract_features(word, edge, agreed), -1 if lasted else 1)


def fit(signed: Floats) -> list[float]:
    fitted = minimize(
        lambda weights: np.logaddexp(0, -signed @ weights).sum() + _WEIGHT_DECAY * weights[1:] @ weights[1:],
        np.zeros(signed.shape[1]),
    )
    return list(fitted.x.round(2).tolist())


def main(seconds: float = 360) -> None:
    model = load_pipeline(device="cpu", plain=True, language="en").model
    chosen = choose_clips("speech/train", seconds) + choose_clips("speech/train-more", seconds)
    signed = np.array([row for clip in chosen for row in extract_rows(*record(model, clip.samples()))])
    print(f"{len(signed)} words of steps, of which {(signed[:, 0] > 0).sum()} changed: {fit(signed)}")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
