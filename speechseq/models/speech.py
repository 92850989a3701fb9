"""Is this speech? The one rule by which words that a model made out of noise are dropped."""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from speechseq.arrays import Floats
from speechseq.audio.cmvn import WORD_FRAMES
from speechseq.audio.units import FRAME
from speechseq.decoding.words import FrameWord
from speechseq.models.phonemes.model import count_clear, score_best_phonemes


class Evidence(NamedTuple):
    """A sound is speech if it reaches all of these at once."""

    words: int = 0
    word_probability: float = 0.0  # of the surest word
    word_letters: int = 0  # of the longest word
    logprob_threshold: float = -math.inf  # for the mean over the tokens
    clear_phonemes: int = 0  # as the small network hears them


# Any one is enough. Barks and cries are read as a few short, unsure words, such as "oh" or "no no".
BY_WORDS = (Evidence(words=4), Evidence(word_probability=0.85), Evidence(word_letters=5))
_BY_WORDS_OR_PHONEMES = (*BY_WORDS, Evidence(words=1, clear_phonemes=2))
_FOR_REPEATS = tuple(least for least in _BY_WORDS_OR_PHONEMES if not least.word_probability)
# A sound as short as a word has had few chances to resemble a phoneme, so one fair likeness will do.
_LONE_WORD_PHONEME_PROBABILITY = 0.15


def is_speech(
    words: Sequence[FrameWord] = (),
    rule: Sequence[Evidence] = BY_WORDS,
    *,
    count_phonemes: Callable[[], int] = lambda: 0,
    mean_logprob: float = -math.inf,
) -> bool:
    """`count_phonemes` runs a network, so it is called only if the rest leaves the matter open."""
    surest = max((word.probability for word in words), default=0.0)
    longest = max((len(word.text) for word in words), default=0)
    count_phonemes = cache(count_phonemes)
    return any(
        len(words) >= least.words
        and surest >= least.word_probability
        and longest >= least.word_letters
        and mean_logprob >= least.logprob_threshold
        and (not least.clear_phonemes or count_phonemes() >= least.clear_phonemes)
        for least in rule
    )


def is_spoken(words: Sequence[FrameWord], samples: Floats) -> bool:
    """For a CTC model's words. It is often unsure of a word said alone, so the small network is a witness."""
    # Barks and sneezes repeat, and the model can be sure of one of them.
    is_repeat = len(words) > 1 and len({word.text for word in words}) == 1
    rule = _FOR_REPEATS if is_repeat else _BY_WORDS_OR_PHONEMES
    phonemes = cache(partial(score_best_phonemes, samples))
    if is_speech(words, rule, count_phonemes=lambda: count_clear(phonemes())):
        return True
    is_lone_word = len(words) == 1 and len(samples) <= WORD_FRAMES * FRAME
    return is_lone_word and float(phonemes().max()) >= _LONE_WORD_PHONEME_PROBABILITY
