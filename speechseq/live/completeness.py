"""How likely it is that speech which has paused is complete."""

from collections.abc import Sequence
from itertools import pairwise, takewhile

from speechseq.audio.units import seconds
from speechseq.decoding.words import FrameWord
from speechseq.models.tagger.model import load_tagger
from speechseq.results import Word
from speechseq.text.edits import make_set
from speechseq.text.english import guess_english

UNKNOWN_COMPLETENESS = 0.7
UNFINISHED_COMPLETENESS = 0.1  # below it, the words' sentence is left open
_LAST_WORDS = 40
_DIGITS = make_set("zero oh one two three four five six seven eight nine double triple")
_PHONE_NUMBER_DIGITS = 10


def judge_completeness(words: Sequence[FrameWord]) -> float:
    """The words are plain: without marks or capitals. The tagger knows only English."""
    words = words[-_LAST_WORDS:]
    if not words or guess_english([Word(word.text, 0, 0, 1) for word in words]) is False:
        return UNKNOWN_COMPLETENESS
    pauses_s = [seconds(after.start - before.end) for before, after in pairwise(words)]
    last = load_tagger().tag([word.text for word in words], pauses_s)[-1]
    # A comma is as likely after "yes" as after "um", so it counts for neither side.
    return min(last.end / max(1 - last.comma, 1e-6), 1.0)


def is_amid_digits(words: Sequence[FrameWord]) -> bool:
    """People read out a long number in groups, with pauses between them. The tagger cannot count them."""
    return (
        2 <= len(list(takewhile(lambda word: word.text in _DIGITS, reversed(words)))) < _PHONE_NUMBER_DIGITS
    )
