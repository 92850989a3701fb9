"""Marks and capitals. Whisper hears the audio, is fed the recogniser's words, and picks only those."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.models.whisper.config import WHISPER_STEPS, WHISPER_TOKENS
from speechseq.models.whisper.features import STEP, whisper_features
from speechseq.models.whisper.runner import DecoderCache, WhisperRunner
from speechseq.models.whisper.tokens import SPACE, WhisperTokens

SENTENCE_ENDS = (".", "?", "!")

# Tokens count for the mark that they begin with, as `."` does.
_MARKS = {".": ".", "?": "?", "!": "!", ",": ",;:"}
# Words are fed ahead as if they needed no mark or capital, and taken back from the first that does.
_WORDS_AHEAD = 8
# The encoder needs some silence after the audio, but not the 30 s that it was trained on.
_SILENT_STEPS, _FEWEST_STEPS = 100, 500
_ALWAYS_CAPITAL = frozenset({"i", "i'm", "i'll", "i've", "i'd"})


class Passage(NamedTuple):
    samples: Floats
    words: Sequence[str]
    as_typed: Collection[int] = ()  # the words whose letters must stay
    before: Sequence[str] = ()  # written words of an unfinished sentence, with which the audio begins
    goes_on: bool = False  # the audio has speech after the last word


class Punctuator:
    """Holds no state of any recording."""

    def __init__(self, runner: WhisperRunner, tokens: WhisperTokens) -> None:
        self._runner, self._tokens = runner, tokens
        marks, initials = dict[str, list[int]](), dict[str, list[int]]()
        for index, spelling in enumerate(tokens.spellings[: tokens.end]):
            marks.setdefault(spelling[:1], []).append(index)
            initials.setdefault(spelling[:2], []).append(index)
        self._marks = {mark: [t for sign in signs for t in marks[sign]] for mark, signs in _MARKS.items()}
        self._initials = initials

    def punctuate(self, passage: Passage) -> list[str]:
        """One written word for each word."""
        steps = min(max(len(passage.samples) // STEP + _SILENT_STEPS, _FEWEST_STEPS), WHISPER_STEPS)
        context = self._runner.encode(whisper_features(passage.samples, self._runner.config.mel_bands, steps))
        writing = _Writing(self._runner, self._tokens, context, passage.before)
        written: list[str] = []
        starts_sentence = not passage.before
        for index, word in enumerate(passage.words):
            if index not in passage.as_typed:
                capital = starts_sentence or word in _ALWAYS_CAPITAL
                word = (
                    _capitalised(word) if capital else self._cased(word, writing.next(passage.words[index:]))
                )
            writing.add(f" {word}")
            is_last = index == len(passage.words) - 1
            mark = self._mark(writing.next(passage.words[index + 1 :]), is_last and not passage.goes_on)
            if index in passage.as_typed and (index + 1 in passage.as_typed and mark != ","):
                mark = mark if self._is_certain(writing.next(())) else ""
            mark = mark if word[-1].isalnum() or word[-1] in "'+#%" else ""
            writing.add(mark)
            written.append(word + mark)
            starts_sentence = mark in SENTENCE_ENDS
        return written

    def _is_certain(self, chances: Floats) -> bool:
        return sum(chances[self._marks[mark]].sum() for mark in SENTENCE_ENDS) > 0.9

    def _mark(self, chances: Floats, must_end: bool) -> str:
        shares = {mark: float(chances[tokens].sum()) for mark, tokens in self._marks.items()}
        end = max(SENTENCE_ENDS, key=shares.__getitem__)
        if must_end:
            return end
        if sum(shares.values()) <= 0.5:
            return ""
        return "," if shares[","] > sum(shares[mark] for mark in SENTENCE_ENDS) else end

    def _cased(self, word: str, chances: Floats) -> str:
        def chance(form: str) -> float:
            # Whisper may have heard another word, and then its first letter still tells the case.
            alike = chances[self._initials.get(SPACE + form[0], [])].sum()
            return float(chances[self._tokens.encode(f" {form}")[0]] + 0.05 * alike)

        if (
            len(word) > 1
            and len(whole := self._tokens.encode(f" {word.upper()}")) == 1
            and chances[whole[0]] > 0.5
        ):
            return word.upper()
        return max(word, _capitalised(word), key=chance)


class _Writing:
    """The text so far, and what Whisper expects after it."""

    def __init__(
        self, runner: WhisperRunner, tokens: WhisperTokens, context: DecoderCache, before: Sequence[str]
    ) -> None:
        self._runner, self._tokens, self._context = runner, tokens, context
        self._text = [
            tokens.start,
            *tokens.prompt("en"),
            *tokens.encode("".join(f" {word}" for word in before)),
        ]
        self._fed: list[int] = []
        self._predictions: dict[int, Floats] = {}  # by the number of fed tokens that they follow

    def add(self, text: str) -> None:
        self._text += self._tokens.encode(text)

    def next(self, upcoming: Sequence[str]) -> Floats:
        """The probability of each token."""
        text = self._text
        if len(text) > WHISPER_TOKENS:  # no speech is that fast
            return np.zeros(self._runner.config.tokens, np.float32)
        if self._fed[: len(text)] != text or len(text) not in self._predictions:
            agreed = next(
                (n for n, pair in enumerate(zip(self._fed, text, strict=False)) if pair[0] != pair[1]),
                len(self._fed),
            )
            kept, fed, ends = min(agreed, len(text) - 1), list(text), [len(text)]
            for word in upcoming[:_WORDS_AHEAD]:
                if len(longer := fed + self._tokens.encode(f" {word}")) <= WHISPER_TOKENS:
                    fed = longer
                    ends.append(len(fed))
            wanted = [end - 1 - kept for end in ends]
            log_probs, self._context = self._runner.decode(self._context.first(kept), fed[kept:], wanted)
            self._fed, self._predictions = fed, dict(zip(ends, log_probs, strict=True))
        return np.exp(self._predictions[len(text)])


def _capitalised(word: str) -> str:
    return word[:1].upper() + word[1:]
