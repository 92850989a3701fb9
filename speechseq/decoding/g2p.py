"""Grapheme-to-phoneme conversion (G2P): CMU's dictionary, and a network's guess for words that it lacks."""

import string
from functools import cache
from pathlib import Path

import numpy as np

from speechseq.decoding.beam_search import BeamSearch
from speechseq.decoding.dictionary import find_pronunciations
from speechseq.runtime.small_runner import SmallRunner

LETTER_TO_SOUND = Path(__file__).with_name("data") / "letter-to-sound.onnx"
# The outputs of the phoneme networks, in order. The first is CTC's blank.
PHONEMES = """
    _ AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW V W Y Z ZH
""".split()  # noqa: SIM905
_USUAL_LETTERS = """
    _ o a a aw ow i b ch d th e er ay f g h i ee j k l m n ng o oy p r s sh t th oo oo v w y z zh
""".split()  # noqa: SIM905
BLANK = 0
LETTERS = " '" + string.ascii_lowercase

Sounds = tuple[int, ...]

_GUESSES = 3
_GUESS_MARGIN_NATS = 1.5


def sounds_from(names: str) -> Sounds:
    """Raises ValueError for a name that is no phoneme."""
    if unknown := set(names.split()) - set(PHONEMES[1:]):
        raise ValueError(f"{min(unknown)!r} is no phoneme")
    return tuple(map(PHONEMES.index, names.split()))


def names_of(sounds: Sounds) -> str:
    return " ".join(PHONEMES[sound] for sound in sounds)


def spelt(sounds: Sounds) -> str:
    """Roughly as the recogniser would write a word that it does not know."""
    return "".join(_USUAL_LETTERS[sound] for sound in sounds)


def looked_up(word: str) -> list[Sounds]:
    return [sounds_from(names) for names in find_pronunciations(word)]


def guessed(word: str) -> list[Sounds]:
    """The likeliest pronunciations of a word made of `LETTERS`, best first."""
    [log_probs], _ = _letter_to_sound().run(np.array([LETTERS.index(c) for c in f" {word} "], np.int64), [])
    search = BeamSearch(BLANK, width=8)
    search.feed(log_probs)
    best = [guess for guess in search.hypotheses() if guess.tokens][:_GUESSES]
    return [guess.tokens for guess in best if guess.log_prob >= best[0].log_prob - _GUESS_MARGIN_NATS]


@cache
def _letter_to_sound() -> SmallRunner:
    return SmallRunner(LETTER_TO_SOUND)
