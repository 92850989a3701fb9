"""Is this speech? The one rule by which words that a model made out of noise are dropped."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from speechseq.arrays import Floats
from speechseq.audio.cmvn import WORD_FRAMES
from speechseq.audio.units import FRAME
from speechseq.decoding.words import FrameWord
from speechseq.models.phonemes.vad import count_speech_frames


class Evidence(NamedTuple):
    """A sound is speech if it reaches all of these at once."""

    words: int = 0
    word_probability: float = 0.0  # of the surest word
    word_letters: int = 0  # of the longest word
    logprob_threshold: float = -math.inf  # for the mean over the tokens
    speech_frames: int = 0  # as the VAD hears them


# Any one is enough. Barks and cries are read as a few short, unsure words, such as "oh" or "no no".
BY_WORDS = (Evidence(words=4), Evidence(word_probability=0.85), Evidence(word_letters=5))
_FOR_REPEATS = tuple(least for least in BY_WORDS if not least.word_probability)
SYLLABLE_FRAMES = 3
# A sound as short as a word has had few chances to fool the VAD, so a faint likeness to speech will do.
_LONE_WORD_THRESHOLD = 0.05


def is_speech(
    words: Sequence[FrameWord] = (),
    rule: Sequence[Evidence] = BY_WORDS,
    *,
    count_frames: Callable[[], int] = lambda: 0,
    mean_logprob: float = -math.inf,
) -> bool:
    """`count_frames` runs a network, so it is called only if the rest leaves the matter open."""
    surest = max((word.probability for word in words), default=0.0)
    longest = max((len(word.text) for word in words), default=0)
    count_frames = cache(count_frames)
    return any(
        len(words) >= least.words
        and surest >= least.word_probability
        and longest >= least.word_letters
        and mean_logprob >= least.logprob_threshold
        and (not least.speech_frames or count_frames() >= least.speech_frames)
        for least in rule
    )


def is_spoken(words: Sequence[FrameWord], samples: Floats) -> bool:
    """For a CTC model's words. It is often unsure of a word said alone, so the VAD is a witness."""
    # Barks and sneezes repeat, and the model can be sure of one of them.
    is_repeat = len(words) > 1 and len({word.text for word in words}) == 1
    if is_speech(words, _FOR_REPEATS if is_repeat else BY_WORDS):
        return True
    if len(words) == 1 and len(samples) <= WORD_FRAMES * FRAME:
        return count_speech_frames(samples, _LONE_WORD_THRESHOLD) > 0
    return bool(words) and count_speech_frames(samples) >= SYLLABLE_FRAMES
