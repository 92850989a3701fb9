"""Notices that an English model is being given another language, in which it would invent English words."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from speechseq.languages import NAMES
from speechseq.models.whisper.language_id import LanguageGuess, guess_language
from speechseq.models.whisper.punctuation import Punctuator
from speechseq.models.whisper.runner import DecoderCache
from speechseq.results import Word

_JUDGED_SECONDS = 30.0  # of speech, from the start
# Words that are this likely on average are English, and Whisper is not asked.
_SURE_PROBABILITY, _SURE_LOG_ODDS = 0.85, -4.0
_MOST_WORDS = 15  # more make it no surer


class LanguageCheck:
    """Of one recording. It judges the passages that Whisper has encoded for their punctuation."""

    def __init__(self, whisper: Punctuator) -> None:
        self._whisper = whisper
        self._seconds = self._evidence = 0.0
        self._seconds_by_language = Counter[str]()

    def hear(self, words: Sequence[Word], seconds: float, encoded: DecoderCache) -> None:
        if self._seconds >= _JUDGED_SECONDS:
            return
        log_odds = _SURE_LOG_ODDS
        if fmean(word.probability for word in words) < _SURE_PROBABILITY:
            guess = guess_language(self._whisper.runner, self._whisper.tokens, encoded)
            log_odds = max(_foreign_log_odds(words, guess), _SURE_LOG_ODDS)
            self._seconds_by_language[guess.other] += math.ceil(seconds)
        self._seconds, self._evidence = self._seconds + seconds, self._evidence + seconds * log_odds

    def finding(self) -> str | None:
        """The rest of a sentence whose subject is the recording."""
        if self._evidence <= 0:
            return None
        [(code, _)] = self._seconds_by_language.most_common(1)
        return (
            f"sounds like {NAMES[code].title()}, and this model writes only English; "
            f"run 'speechseq transcribe --language {code}', or name the language that it is"
        )


def _foreign_log_odds(words: Sequence[Word], guess: LanguageGuess) -> float:
    """A logistic regression. `docs/figures.md` says what it was fitted on."""
    return (
        3.8
        - 9.8 * fmean(word.probability for word in words)
        - 0.62 * math.log(guess.english_probability)
        + 1.4 * guess.other_logprob
        + 0.75 * math.log(min(len(words), _MOST_WORDS))
    )
