"""Marks and capitals. Whisper hears the audio, is fed the recogniser's words, and picks only those."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.decoding.abbreviations import is_abbreviation
from speechseq.models.whisper.config import WHISPER_STEPS, WHISPER_TOKENS
from speechseq.models.whisper.features import STEP, whisper_features
from speechseq.models.whisper.runner import DecoderCache, WhisperRunner
from speechseq.models.whisper.tokens import SPACE, WhisperTokens
from speechseq.runtime.batching import round_up

SENTENCE_ENDS = (".", "?", "!")

# Tokens count for the mark that they begin with, as `."` does.
_MARKS = {".": ".", "?": "?", "!": "!", ",": ",;:"}
# Words are fed ahead as if they needed no mark or capital, and taken back from the first that does.
_WORDS_AHEAD = 8
# The encoder needs some silence after the audio, but not the 30 s that it was trained on.
_SILENT_STEPS, _FEWEST_STEPS = 100, 500
_GPU_LENGTH_STEPS = 250  # cuDNN plans anew for each length
# In log-odds. Whisper writes too few commas, except where a speaker pauses between subject and verb.
_COMMA_VOTE, _COMMA_VOTE_BEFORE_VERB = 0.8, -1.0
_VERBS = frozenset({"is", "are", "was", "were", "has", "have", "had", "will", "would", "can", "could"})
# A sentence that reaches the first length is broken at its best place, which leaves at least the second.
_LONGEST_RUN, _SHORTEST_PART = 44, 5
_ALWAYS_CAPITAL = frozenset({"i", "i'm", "i'll", "i've", "i'd"})


class Passage(NamedTuple):
    samples: Floats
    words: Sequence[str]
    votes: Sequence[float]  # for a sentence end after each word, in log-odds
    as_typed: Collection[int] = ()  # the words whose letters must stay
    before: Sequence[str] = ()  # written words of an unfinished sentence, with which the audio begins
    goes_on: bool = False  # the last word does not end its sentence
    hidden: Collection[int] = ()  # the words that Whisper is not fed
    run: int = 0  # words since the last sentence end


class Marked(NamedTuple):
    text: str
    mark_probability: float


def encode_short(runner: WhisperRunner, samples: Floats) -> DecoderCache:
    steps = min(max(len(samples) // STEP + _SILENT_STEPS, _FEWEST_STEPS), WHISPER_STEPS)
    steps = round_up(steps, _GPU_LENGTH_STEPS) if runner.engine.cuda else steps
    return runner.encode(whisper_features(samples, runner.config.mel_bands, steps))


class Punctuator:
    """Holds no state of any recording."""

    def __init__(self, runner: WhisperRunner, tokens: WhisperTokens) -> None:
        self.runner, self.tokens = runner, tokens
        marks, initials = dict[str, list[int]](), dict[str, list[int]]()
        for index, spelling in enumerate(tokens.spellings[: tokens.end]):
            marks.setdefault(spelling[:1], []).append(index)
            initials.setdefault(spelling[:2], []).append(index)
        self._marks = {mark: [t for sign in signs for t in marks[sign]] for mark, signs in _MARKS.items()}
        self._initials = initials

    def punctuate(self, passage: Passage) -> list[Marked]:
        """One for each word."""
        encoded = encode_short(self.runner, passage.samples)
        writing = _Writing(self.runner, self.tokens, encoded, passage.before)
        words, run = passage.words, passage.run
        written: list[Marked] = []
        for index, word in enumerate(words):
            fed = [text for at, text in enumerate(words[index:], index) if at not in passage.hidden]
            is_hidden, is_last = index in passage.hidden, index == len(words) - 1
            if index not in passage.as_typed:
                if not run or word in _ALWAYS_CAPITAL:
                    word = _capitalised(word)
                elif not is_hidden:
                    word = self._cased(word, writing.next(fed))
            run += 1
            if not is_hidden:
                writing.add_word(word)
            has_dot = is_abbreviation(word)
            must_end = is_last and not passage.goes_on and not has_dot
            # After an earlier comma it may close an aside: "The mate, a drunkard, was lost."
            follows_comma = any(earlier.text.endswith(",") for earlier in written[max(index - run + 1, 0) :])
            before_verb = not (is_last or follows_comma) and words[index + 1] in _VERBS
            votes = passage.votes[index], _COMMA_VOTE_BEFORE_VERB if before_verb else _COMMA_VOTE
            mark, chance = "", 0.0
            if must_end or not is_hidden:
                mark, chance = self._mark(writing.next(fed[not is_hidden :]), *votes, must_end)
            is_inside_hotword = index in passage.as_typed and index + 1 in passage.as_typed
            is_open = is_last and passage.goes_on
            if mark != "," and not must_end and (is_open or (is_inside_hotword and chance < 0.9)):
                mark = ""
            mark = mark if word[-1].isalnum() or word[-1] in "'+#%" or (has_dot and mark != ".") else ""
            # After "J." or "Inc.", Whisper's choice of case says whether a sentence begins.
            is_dot = mark == "." and not must_end and is_abbreviation(word + mark)
            writing.add(mark, ends_sentence=mark in SENTENCE_ENDS and not is_dot)
            written.append(Marked(word + mark, 0.0 if is_dot else chance))
            run = 0 if mark in SENTENCE_ENDS and not is_dot else run
            if run > _LONGEST_RUN:
                run = _break_run(written, run, passage.as_typed)
        return written

    def _mark(self, chances: Floats, end_vote: float, comma_vote: float, must_end: bool) -> tuple[str, float]:
        """With the probability of there being any."""
        shares = {mark: float(chances[tokens].sum()) for mark, tokens in self._marks.items()}
        likeliest_end, any_mark = max(SENTENCE_ENDS, key=shares.__getitem__), sum(shares.values())
        end, comma = (any_mark - shares[","]) * math.exp(end_vote), shares[","] * math.exp(comma_vote)
        chance = (end + comma) / (end + comma + max(1 - any_mark, 1e-6))
        if must_end or chance > 0.5:
            return "," if comma > end and not must_end else likeliest_end, chance
        return "", chance

    def _cased(self, word: str, chances: Floats) -> str:
        def chance(form: str) -> float:
            # Whisper may have heard another word, and then its first letter still tells the case.
            alike = chances[self._initials.get(SPACE + form[0], [])].sum()
            return float(chances[self.tokens.encode(f" {form}")[0]] + 0.05 * alike)

        if (
            len(word) > 1
            and len(whole := self.tokens.encode(f" {word.upper()}")) == 1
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
        self._text = [tokens.start, *tokens.prompt("en")]
        self._starts_sentence = True
        self._fed: list[int] = []
        self._predictions: dict[int, Floats] = {}  # by the number of fed tokens that they follow
        self.add("".join(f" {word}" for word in before))

    def add_word(self, word: str) -> None:
        """With a capital after a sentence end, even where a hidden word has taken that place."""
        self.add(f" {_capitalised(word) if self._starts_sentence else word}")

    def add(self, text: str, ends_sentence: bool = False) -> None:
        self._starts_sentence = ends_sentence if text else self._starts_sentence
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


def _break_run(written: list[Marked], run: int, as_typed: Collection[int]) -> int:
    """Ends the last sentence where a mark was likeliest, and returns the number of words after that."""
    if len(written) == 1:
        places = [0]
    else:
        places = list(range(max(len(written) - run + _SHORTEST_PART, 1) - 1, len(written) - 1))
    at = max(places, key=lambda place: written[place].mark_probability)
    written[at] = written[at]._replace(text=written[at].text.rstrip(",.") + ".")
    if at + 1 < len(written) and at + 1 not in as_typed:
        written[at + 1] = written[at + 1]._replace(text=_capitalised(written[at + 1].text))
    return len(written) - 1 - at


def _capitalised(word: str) -> str:
    return word[:1].upper() + word[1:]
