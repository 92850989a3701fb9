"""Words and phrases to expect: what they add to a text's score, and how they are written."""

import bisect
import functools
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from speechseq.decoding.marks import bare
from speechseq.decoding.spoken_forms import continues_number, spelling_of, spoken_forms
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import LONGEST_GAP_FRAMES, FrameWord
from speechseq.errors import SpeechseqError

# A weight of 1 adds this much log-probability for each letter, since longer words are both harder
# to spell and harder to hear by mistake. Without a limit, a long phrase could pay for a word unsaid.
_BONUS_PER_LETTER = 1.0
_MOST_LETTERS = 10
# The longer a list, the less likely each entry is to be said: past this many, the bonus falls slowly.
_SHORT_LIST = 300
# "Kowalski's" and "iPhones" count too, or the bonus would cut their endings off.
_POSSESSIVE, _PLURAL = "'s", "s"
_SHORTEST_WITH_PLURAL = 5
_REMEMBERED_STEPS = 50_000

# The texts since each word start that begin some hotword. "" is there between words.
Matches = tuple[str, ...]
BETWEEN_WORDS: Matches = ("",)


class Step(NamedTuple):
    """`gain` is for a hotword that has just ended. Open matches could gain `reach`, and are `hope` along."""

    matches: Matches
    gain: float
    hope: float
    reach: float


class _Entry(NamedTuple):
    bonus: float
    typed: tuple[str, ...]
    spoken: tuple[str, ...]  # for each typed word
    ending: str


class Hotwords:
    """It holds no state of any search, so threads and streams share one."""

    def __init__(self, weights: Mapping[str, float], vocabulary: Vocabulary) -> None:
        self._entries: dict[str, _Entry] = {}  # by spelling, which ends in a space
        share = (_SHORT_LIST / max(len(weights), _SHORT_LIST)) ** 0.25
        for text, weight in weights.items():
            self._add(text, share * float(weight), vocabulary)
        self._spellings = sorted(self._entries)
        self._bonuses = [self._entries[spelling].bonus for spelling in self._spellings]
        self.largest_bonus = max(self._bonuses, default=0.0)
        self.step = functools.lru_cache(_REMEMBERED_STEPS)(self._step)

    def __contains__(self, word: str) -> bool:
        return self._find_word(word) == word

    def begins_word(self, letters: str) -> bool:
        """Whether a word of some hotword begins with these."""
        return (found := self._find_word(letters)) is not None and found.startswith(letters)

    def bonus(self, words: Sequence[str]) -> float:
        matches, total = BETWEEN_WORDS, 0.0
        for word in words:
            matches, gain, _, _ = self.step(self.step(matches, word).matches, " ")
            total += gain
        return total

    def respelt(self, words: Sequence[FrameWord]) -> list[FrameWord]:
        """With each hotword as it was typed. Of two that overlap, the earlier and then the longer wins."""
        matches = list(self._find_matches(words))
        result: list[FrameWord] = []
        done = 0
        for (start, end, entry), next_start in zip(
            matches, [*(m[0] for m in matches), len(words)][1:], strict=True
        ):
            result += words[done:start]
            result += _write_match(words[done:next_start], start - done, end - done, entry)
            done = end
        return [*result, *words[done:]]

    def respelt_so_far(self, words: Sequence[FrameWord], edge: int) -> list[FrameWord]:
        """For speech that goes on after the frame `edge`."""
        at, written = self._unfinished_from(words), self.respelt(words)
        if at < len(words) and edge - words[-1].end <= LONGEST_GAP_FRAMES:
            # "chat g" must not be committed while it may become "ChatGPT", so it counts as still being said.
            return [w._replace(end=edge) if w.end > words[at].start else w for w in written]
        return written

    def _find_matches(self, words: Sequence[FrameWord]) -> Iterator[tuple[int, int, _Entry]]:
        at = 0
        while at < len(words):
            begun = self._begun(words, at)
            count = max((n for n, spelling in enumerate(begun, 1) if spelling in self._entries), default=0)
            if count:
                yield at, at + count, self._entries[begun[count - 1]]
            at += count or 1

    def _unfinished_from(self, words: Sequence[FrameWord]) -> int:
        """The first of the last words that begin a longer hotword, or the number of words."""
        for at in range(len(words)):
            if len(self._begun(words[:-1], at)) == len(words) - 1 - at:
                text = " ".join(spelling_of(word.text) for word in words[at:])
                if any(spelling != f"{text} " for spelling in self._spellings[self._starting(text)]):
                    return at
        return len(words)

    @functools.cached_property
    def _words(self) -> list[str]:
        return sorted(set(" ".join(self._spellings).split()))

    def _find_word(self, letters: str) -> str | None:
        at = bisect.bisect_left(self._words, letters)
        return self._words[at] if at < len(self._words) else None

    def _add(self, text: str, weight: float, vocabulary: Vocabulary) -> None:
        typed = tuple(text.split())
        # The last is for a model that writes digits and signs itself.
        forms = [*spoken_forms(text), tuple(map(spelling_of, typed))]
        spellings = {" ".join(filter(None, form)): form for form in forms}
        if not (possible := [s for s in spellings if set(s) <= vocabulary.letters]):
            missing = min(set(next(iter(spellings))) - vocabulary.letters)
            raise SpeechseqError(f"the hotword {text!r} needs {missing!r}, which this model cannot write")
        letters = min(len(spelling.replace(" ", "")) for spelling in possible)
        bonus = weight * _BONUS_PER_LETTER * min(letters, _MOST_LETTERS)
        for spelling in possible:
            self._entries[f"{spelling} "] = _Entry(bonus, typed, spellings[spelling], "")
            has_plural = letters >= _SHORTEST_WITH_PLURAL and not spelling.endswith(_PLURAL)
            for ending in (_POSSESSIVE, _PLURAL)[: 1 + has_plural]:
                self._entries.setdefault(
                    f"{spelling}{ending} ", _Entry(bonus, typed, spellings[spelling], ending)
                )

    def _step(self, matches: Matches, piece: str) -> Step:
        """`piece` is letters, a space, or a space and letters."""
        gain = 0.0
        if piece.startswith(" ") and "" not in matches:
            closed = [f"{match} " for match in matches]
            whole = [text for text in closed if text in self._entries]
            gain = max((self._entries[text].bonus for text in whole), default=0.0)
            # No match goes on from inside a whole one, or "n eight n eight n" would earn the bonus twice.
            matches = (*(text for text in closed if not whole or len(text) >= len(whole[0])), "")
        letters, kept, hope, reach = piece.lstrip(), [], 0.0, 0.0
        for match in (match + letters for match in matches):
            found = self._starting(match)
            if not match:
                reach = max(reach, self.largest_bonus)
            elif bonuses := self._bonuses[found.start + (match in self._entries) : found.stop]:
                reach = max(reach, *bonuses)
                hope = max(hope, max(bonuses) * min(len(match) / len(self._spellings[found.start]), 1))
            else:
                continue
            kept.append(match)
        return Step(tuple(kept), gain, hope, reach)

    def _starting(self, text: str) -> slice:
        return slice(bisect.bisect_left(self._spellings, text), bisect.bisect(self._spellings, f"{text}~"))

    def _begun(self, words: Sequence[FrameWord], first: int) -> list[str]:
        """The texts of one word, two words and so on from `first`, while they begin a hotword."""
        texts, text = [], ""
        for word in words[first:]:
            text += f"{spelling_of(word.text)} "
            if (found := self._starting(text)).start == found.stop:
                break
            texts.append(text)
        return texts


def _write_match(words: Sequence[FrameWord], start: int, end: int, entry: _Entry) -> list[FrameWord]:
    """Of "gpt four point five", the hotword "GPT-4" gives only "GPT": the number is not its own."""
    heard = words[start:end]
    pieces = [piece for word in heard for piece in _split_word(word)]
    said = [piece.text for piece in pieces]
    before, after = _list_neighbours(words, start - 1, -1)[::-1], _list_neighbours(words, end, 1)
    if (entry.typed[0][0].isdigit() and continues_number(before, said)) or (
        entry.typed[-1][-1].isdigit() and not entry.ending and continues_number(said, after)
    ):
        names = {spelling_of(name): name for name in re.findall(r"[^\W\d_]{2,}", " ".join(entry.typed))}
        return [
            word._replace(text=names[word.text], as_typed=True) if word.text in names else word
            for word in heard
        ]
    if not (written := _as_typed(pieces, entry)):
        return list(heard)
    # A model that punctuates has put marks around it.
    opening = heard[0].text.partition(bare(heard[0].text))[0]
    closing = heard[-1].text.rpartition(bare(heard[-1].text))[2]
    written[0] = written[0]._replace(text=opening + written[0].text.removeprefix(opening))
    written[-1] = written[-1]._replace(text=written[-1].text.removesuffix(closing) + closing)
    return written


def _list_neighbours(words: Sequence[FrameWord], first: int, step: int) -> list[str]:
    """Up to two words from `first` on, as far as the next pause or mark."""
    found = []
    for at in (first, first + step):
        earlier, later = sorted((at, at - step))
        if earlier < 0 or later >= len(words) or not words[earlier].text[-1].isalnum():
            break
        if words[later].start - words[earlier].end > LONGEST_GAP_FRAMES:
            break
        found.append(spelling_of(words[at].text))
    return found


def _split_word(word: FrameWord) -> list[FrameWord]:
    """ "Wi-Fi" is spelt as two words, which share its frames."""
    parts = spelling_of(word.text).split()
    edges = [word.start + (word.end - word.start) * at // len(parts) for at in range(len(parts) + 1)]
    share = word.probability ** (1 / len(parts))
    return [FrameWord(part, edges[at], edges[at + 1], share) for at, part in enumerate(parts)]


def _as_typed(words: Sequence[FrameWord], entry: _Entry) -> list[FrameWord]:
    result: list[FrameWord] = []
    left, opening = list(words), ""
    for typed, spoken in zip(entry.typed, entry.spoken, strict=True):
        count = len(spoken.split())
        parts, left = left[:count], left[count:]
        if any(after.start - before.end > LONGEST_GAP_FRAMES for before, after in itertools.pairwise(parts)):
            return []  # one word never extends through a pause
        if parts:
            probability = math.prod(part.probability for part in parts)
            result.append(
                FrameWord(opening + typed, parts[0].start, parts[-1].end, probability, as_typed=True)
            )
            opening = ""
        elif result:  # a dash has no time of its own
            result[-1] = result[-1]._replace(text=f"{result[-1].text} {typed}")
        else:
            opening += f"{typed} "
    return [*result[:-1], result[-1]._replace(text=result[-1].text + entry.ending)]
