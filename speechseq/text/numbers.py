"""English numbers as people write them.

Number words that stand together are read as a whole or not at all, so "seven eighty eight" is never summed.
Wherever there are two readings, the words stay.
"""

# ruff: noqa: SIM905

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from speechseq.results import Word
from speechseq.text import number_forms as forms
from speechseq.text.number_forms import CARDINALS, DECADES, ORDINALS, SCALES, Said

_MARKS = ".,?!;:"
_LARGEST_IN_WORDS = 10
_LONGEST_PAUSE = 1.0
_CURRENCIES = {"dollar": "$", "dollars": "$", "euro": "€", "euros": "€"}
_MONTHS = frozenset(
    "january february march april may june july august september october november december".split()
)
_BEFORE_YEARS = _MONTHS | {"in", "year", "of", "since", "from", "until", "till", "by", "circa"}
# "Fifteen twenty minutes" is a rough count and no year.
_COUNTED = frozenset(
    """seconds minutes hours days weeks months years times people feet yards miles metres meters kilometres
    kilometers degrees pounds bucks cents percent per vision""".split()
) | set(_CURRENCIES)
_TIMES_OF_DAY = ("in the morning", "in the afternoon", "in the evening", "at night", "tonight", "tomorrow")


class _Number(NamedTuple):
    """Stands for the words [start, end)."""

    start: int
    end: int
    written: str


def with_digits(words: Sequence[Word], keep: Collection[int] = ()) -> tuple[Word, ...]:
    """Each number as one word, with the last mark that it had. The words at the indices in `keep` stay."""
    result: list[Word] = []
    done = 0
    for start, end, written in _Sentence(words).numbers():
        if any(index in keep for index in range(start, end)):
            continue
        last = words[end - 1]
        marks = last.word[len(last.word.rstrip(_MARKS)) :]
        probability = math.prod(word.probability for word in words[start:end])
        result += [*words[done:start], Word(written + marks, words[start].start, last.end, probability)]
        done = end
    return (*result, *words[done:])


class _Sentence:
    def __init__(self, words: Sequence[Word]) -> None:
        self._words = words
        self._said = [word.word.rstrip(_MARKS).lower() for word in words]

    def numbers(self) -> Iterator[_Number]:
        runs = [part for run in self._runs() for part in self._parts(*run)]
        numbers = [self._read(*run) for run in runs]
        doubtful: set[int] = set()
        for index, (first, second) in enumerate(pairwise(runs)):
            if self._belong_together(first, second, numbers[index], numbers[index + 1]):
                doubtful |= {index, index + 1}
        done = 0
        for index, number in enumerate(numbers):
            if number and index not in doubtful and number.start >= done:
                done = number.end
                yield number

    def _runs(self) -> Iterator[tuple[int, int]]:
        """Number words with nothing between them."""
        start = 0
        while start < len(self._said):
            end = start + 1
            if self._is_number(start) or (self._said[start] == "point" and self._leads_on(start)):
                while self._continues(end):
                    end += 1
                yield start, end
            start = end

    def _is_number(self, index: int) -> bool:
        """Also "fives", "thirds" and "one's", which change what the words before them mean."""
        word = self._said[index]
        stems = {word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("'s")}
        return word in DECADES or (word not in ("seconds", "os") and bool(stems & (CARDINALS | ORDINALS)))

    def _leads_on(self, index: int) -> bool:
        return self._joined(index + 1) and self._is_number(index + 1)

    def _continues(self, index: int) -> bool:
        if not self._joined(index) or self._said[index - 1] in ORDINALS:
            return False
        if self._said[index] == "point" or (self._said[index] == "and" and self._said[index - 1] in SCALES):
            return self._leads_on(index)
        return self._is_number(index)

    def _joined(self, index: int) -> bool:
        """Whether this word follows the one before with no mark or long pause."""
        if not 0 < index < len(self._words):
            return False
        before = self._words[index - 1]
        return before.word[-1:] not in _MARKS and self._words[index].start - before.end <= _LONGEST_PAUSE

    def _parts(self, start: int, end: int) -> list[tuple[int, int]]:
        said = self._said[start:end]
        if said[0] in ("oh", "o") and len(said) > 1 and not forms.digit_string(said):
            return self._parts(start + 1, end)
        if said.count("and") == 1 and said[-1] in SCALES and forms.amount(said) is None:
            middle = start + said.index("and")  # "one hundred and two hundred"
            return [(start, middle), (middle + 1, end)]
        return [(start, end)]

    def _before(self, index: int) -> str:
        return self._said[index - 1] if self._joined(index) else ""

    def _follows(self, index: int, *phrases: str) -> int:
        """How many words from here make one of the phrases."""
        for phrase in map(str.split, phrases):
            end = index + len(phrase)
            if self._said[index:end] == phrase and all(map(self._joined, range(index, end))):
                return len(phrase)
        return 0

    def _read(self, start: int, end: int) -> _Number | None:
        said, before = self._said[start:end], self._before(start)
        if before in ("double", "triple") or (before, *said[:2]) == ("at", "one", "point"):
            return None
        if before == "between" and "and" in said and not self._follows(end, "and"):
            return None
        if said[0] in SCALES and before == "a":
            return self._after_article(start - 1, end)
        written = self._time(start, end) or self._year(start, end) or self._ordinal(start, end)
        if written:
            return _Number(start, end, written)
        if amount := forms.amount(said):
            return self._with_unit(start, end, amount) or self._bare(start, end, amount)
        return _Number(start, end, digits) if (digits := _code(said)) else None

    def _after_article(self, start: int, end: int) -> _Number | None:
        """As in "a hundred and five", but not "a hundred" alone or "half a million dollars"."""
        said = ["one", *self._said[start + 1 : end]]
        fraction = {"half", "quarter", "quarters", "third", "thirds", "tenth"}
        if fraction & set(self._said[max(start - 2, 0) : start]) or self._follows(end, "dollar", "euro"):
            return None
        if not (amount := forms.amount(said)):
            return None
        return self._with_unit(start, end, amount) or (self._bare(start, end, amount) if said[2:] else None)

    def _bare(self, start: int, end: int, amount: str) -> _Number | None:
        if amount.isdigit() and int(amount) <= _LARGEST_IN_WORDS:
            in_range = self._follows(end, "to", "or") and self._follows(end + 2, "percent", "per cent")
            return _Number(start, end, amount) if in_range and self._is_number(end + 1) else None
        # Without a comma, "two thousand and five" is right as a year too.
        could_be_year = len(amount) == len("2,005") and "1,000" < amount < "2,100" and amount[1] == ","
        return _Number(start, end, amount.replace(",", "") if could_be_year else amount)

    def _with_unit(self, start: int, end: int, amount: str) -> _Number | None:
        if length := self._follows(end, "percent", "per cent"):
            return _Number(start, end + length, f"{amount}%")
        if not self._follows(end, *_CURRENCIES):
            return None
        money, end = _CURRENCIES[self._said[end]] + amount, end + 1
        first = end + self._follows(end, "and")
        for last in (first + 1, first + 2):
            cents = self._follows(last, "cents", "cent") and forms.cardinal(self._said[first:last])
            whole = amount.replace(",", "").isdigit()
            if cents and cents < 100 and whole and all(map(self._joined, range(end, last))):
                return _Number(start, last + 1, f"{money}.{cents:02}")
        return _Number(start, end, money)

    def _time(self, start: int, end: int) -> str | None:
        said = self._said[start:end]
        hour, minute = forms.pair(said) or (forms.cardinal(said) or 0, 0)
        if not (1 <= hour <= 12 and minute < 60) or self._follows(end, "am i", *_COUNTED):
            return None
        if self._follows(end, "am", "pm", "a m", "p m", "a.m", "p.m"):
            return f"{hour}:{minute:02}" if minute else str(hour)
        # "At three fifty" may be a price or an oven's heat.
        on_the_quarter = self._before(start) in ("at", "until", "till") and minute % 15 == 0
        is_time = minute and (on_the_quarter or self._follows(end, *_TIMES_OF_DAY))
        return f"{hour}:{minute:02}" if is_time else None

    def _year(self, start: int, end: int) -> str | None:
        said, before = self._said[start:end], self._before(start)
        century, rest = forms.pair(said) or (0, 0)
        year = 100 * century + rest
        if not 10 <= century <= 20 or before == "at" or self._follows(end, *_COUNTED):
            return forms.decade(said)
        cues = _BEFORE_YEARS if century > 12 else ("in", "year")
        return str(year) if 1700 <= year < 2030 or before in cues else None

    def _ordinal(self, start: int, end: int) -> str | None:
        said, before = self._said[start:end], self._before(start)
        if not (written := forms.ordinal(said)):
            return None
        # "May" and "march" are verbs too.
        is_verb = before in ("may", "march") and self._words[start - 1].word.islower()
        in_date = before in _MONTHS and not is_verb
        if int(written[:-2]) <= _LARGEST_IN_WORDS:
            return written if in_date else None
        if said[-1] == "second":  # "a twenty second delay"
            return written if in_date or self._follows(end, "of", "century", "birthday", "floor") else None
        return written

    def _belong_together(
        self, first: tuple[int, int], second: tuple[int, int], left: _Number | None, right: _Number | None
    ) -> bool:
        """Whether writing either of two neighbouring runs alone could mislead."""
        between, ours, theirs = (
            self._said[first[1] : second[0]],
            self._said[slice(*first)],
            self._said[slice(*second)],
        )
        if not between:  # a stray comma or a hesitation in one number
            whole = [*ours, *theirs]
            return self._words[first[1] - 1].word[-1] not in ".?!" and bool(
                forms.amount(whole) or forms.ordinal(whole)
            )
        if between == ["and"] and ours[-1] in SCALES and forms.amount([*ours, "and", *theirs]):
            return True
        if not self._joined(second[0]) or len(between) > 1:
            return False
        if between[0] in _CURRENCIES:  # "five dollars fifty"
            return bool(left and left.end <= second[0])
        if between[0] not in ("to", "or", "and"):
            return False
        shares_scale = theirs[-1] in SCALES and theirs[-1] not in ours  # "two or three hundred"
        if between == ["and"]:
            return shares_scale
        shares_currency = bool(right and right.written[0] in _CURRENCIES.values())
        half_in_words = bool(left) != bool(right) and len(ours) == len(theirs) == 1  # "ten or twelve"
        return shares_scale or shares_currency or half_in_words


def _code(said: Said) -> str | None:
    """Three or more digits, unless they are someone counting or exclaiming."""
    digits = forms.digit_string(said)
    if not digits or len(digits) < 3 or digits in "0123456789" or digits in "9876543210":
        return None
    return None if said[0] in ("oh", "o") and (len(digits) < 5 or not int(digits)) else digits
