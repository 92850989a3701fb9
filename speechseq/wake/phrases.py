"""A trigger phrase as typed, and how well the audio has to fit it."""

import logging
import math
import unicodedata

from speechseq.errors import SpeechseqError
from speechseq.search.phrase import PhraseScorer
from speechseq.search.vocabulary import Vocabulary

MOST_LETTERS = 60
_FEWEST_SAFE_LETTERS = 5
_log = logging.getLogger(__name__)


def letters_of(text: str) -> str:
    """What is spoken of a phrase: case, accents, spaces and punctuation go, an inner apostrophe stays."""
    plain = unicodedata.normalize("NFKD", text.replace("\u2019", "'")).casefold()
    kept = "".join(
        c if c == "'" or unicodedata.category(c)[0] in "LNS" else " "
        for c in plain
        if not unicodedata.combining(c)
    )
    letters = "".join(word.strip("'") for word in kept.split())
    if not letters:
        raise SpeechseqError(f"the phrase {text!r} has no letters")
    if len(letters) > MOST_LETTERS:
        raise SpeechseqError(
            f"a phrase can have {MOST_LETTERS} letters, and {text[:20]!r}... has {len(letters)}"
        )
    if odd := [c for c in letters if not c.isalpha() and c != "'"]:
        raise SpeechseqError(
            f"the phrase {text!r} has {odd[0]!r}; write numbers and signs as they are spoken"
        )
    return letters


class Phrase:
    def __init__(self, text: str, vocabulary: Vocabulary) -> None:
        self.text = text
        self.letters = letters_of(text)
        try:
            self.scorer = PhraseScorer(self.letters, vocabulary)
        except ValueError as error:
            raise SpeechseqError(
                f"the model cannot spell {error.args[0]!r} in {text!r}; write it as it sounds in English"
            ) from error
        if len(self.letters) < _FEWEST_SAFE_LETTERS:
            _log.warning(
                "%r is so short that it will fire by accident; three syllables or more work best", text
            )

    def score(self, log_ratio: float) -> float:
        """From 0 to 1. Chance matches get rarer with each letter, so a longer phrase may fit more loosely."""
        allowance = _allowance(len(self.letters))
        return math.pow(0.5, max(-log_ratio, 0) / allowance)


def _allowance(letters: int) -> float:
    """The shortfall in log-probability that scores 0.5.

    It stays under the best chance matches of arbitrary phrases in noisy training speech, and is capped
    so that a long phrase cannot do without one of its words.
    """
    return min(max(1.7 * (letters - 2), 1.0), 12.0)
