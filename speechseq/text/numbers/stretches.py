"""Stretches of number words, and every way to divide one into numbers. It is read only if one is left."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise, takewhile

from speechseq.decoding.spoken_forms import TENS
from speechseq.text.numbers import cues, forms
from speechseq.text.numbers.forms import DIGITS, FRACTIONS, ORDINALS, REPEATS, SCALES, is_number
from speechseq.text.numbers.readings import Kind, Reading, Support, is_counted, list_readings
from speechseq.text.numbers.tokens import COMMA, JOINED, STOP, Tokens

_LONGEST_STRETCH = 48  # tokens. The work grows with the cube of it
_MOST_YEARS_APART = 5  # in a list
_DATES = (Kind.YEAR, Kind.DAY, Kind.ORDINAL, Kind.QUARTER)
_QUANTITIES = (Kind.AMOUNT, Kind.PERCENT, Kind.MONEY)

_LINKS = ("dot", "point", "and")
_PARTS = FRACTIONS | {"third"}
_UNITS = {*cues.CURRENCIES, "percent", "per", "cent"}

_Parse = tuple[Reading, ...]


def read_stretches(tokens: Tokens) -> Iterator[Reading]:
    """In order. What can be read in two ways, or in none, gives one reading that is not written."""
    start = 0
    while start < len(tokens):
        end = start + 1
        if _begins(tokens, start):
            while _continues(tokens, end):
                end += 1
            readings = list(_read_stretch(tokens, start, end))
            yield from readings
            end = max(end, readings[-1].end)  # with its unit
        start = end


def _begins(tokens: Tokens, index: int) -> bool:
    said, before, following = tokens.said[index], tokens.before(index), tokens.at(index + 1)
    if said in ("a", "an"):  # "a hundred", "a dollar fifty"
        rest = tokens.at(index + 2 + tokens.follows(index + 2, "and"))
        return following in SCALES or (following in cues.LARGER_UNITS and is_number(rest))
    if said in FRACTIONS:  # "half eleven", "a quarter to twelve", but not "the first half"
        is_period = before in ORDINALS or before in cues.DETERMINERS - {"a"} or is_number(before)
        return not is_period and (said == "half" or before == "a" or following in ("to", "past"))
    if said == "point":
        return is_number(following) and (following in DIGITS or before not in cues.DETERMINERS)
    if said in ("oh", "o", "q", *REPEATS):
        return tokens.at(index + 1, COMMA if said in DIGITS else JOINED) in DIGITS
    return is_number(said)


def _continues(tokens: Tokens, index: int) -> bool:
    said, before, following = tokens.at(index, STOP), tokens.said[index - 1], tokens.at(index + 1, COMMA)
    if before in ("dot", "point") or said in SCALES:
        return is_number(said)
    if said in ("dot", "point"):
        return is_number(following) and before not in ORDINALS
    if tokens.gap(index) == STOP:
        return all(word in DIGITS or word in REPEATS or word.isdecimal() for word in (before, said))
    if said == "and":
        is_fraction = following in ("a", "one", "three") and tokens.at(index + 2) in _PARTS
        return is_fraction or (before in SCALES and is_number(following))
    if said == "a":
        return before in ("and", "half") and (following in SCALES or following in _PARTS)
    if said in FRACTIONS:  # not "the twenty twenty one quarter"
        return said.endswith("s") or (before in ("a", "one") and tokens.before(index - 1) not in TENS)
    if said in ("oh", "o"):
        return before in DIGITS or following in DIGITS
    if said == "second":  # "a fifteen second question"
        return before in (*TENS, "and", "hundred")
    return is_number(said) or (said in ("q", *REPEATS) and (following in DIGITS or before in DIGITS))


def _read_stretch(tokens: Tokens, start: int, end: int) -> Iterator[Reading]:
    """Its parts are read each by itself where a pause or a mark lies in no reading."""
    if end - start > _LONGEST_STRETCH:
        yield Reading(start, end, Kind.OTHER, None)
        return
    spans = ((first, last) for first in range(start, end) for last in range(first + 1, end + 1))
    readings = [reading for span in spans for reading in list_readings(tokens, *span)]
    # Who pauses between the numbers of a list does not pause inside one: "ten, twenty, thirty".
    if sum(tokens.gap(at) > JOINED for at in range(start + 1, end)) > 1:
        readings = [reading for reading in readings if not _is_parted_pair(tokens, reading)]
    cuts = [
        at
        for at in range(start + 1, end)
        if tokens.gap(at) > JOINED
        and tokens.said[at - 1] not in _LINKS
        and tokens.said[at] not in (*_LINKS, *SCALES)
        and not any(reading.start < at < reading.end for reading in readings)
    ]
    for first, last in pairwise([start, *cuts, end]):
        yield from _choose(tokens, readings, first, last) or [Reading(first, last, Kind.OTHER, None)]


def _choose(tokens: Tokens, readings: list[Reading], start: int, end: int) -> _Parse | None:
    @cache
    def list_parses(left: Reading | None) -> tuple[tuple[bool, _Parse], ...]:
        """Of the tokens after `left`, with whether a reading in each is certain. Two of a kind are enough."""
        at = left.end if left else start
        if at >= end:
            return ((False, ()),)
        at += bool(left and tokens.said[at] == "and")
        found: dict[bool, dict[object, _Parse]] = {False: {}, True: {}}
        for right in readings:
            if right.start == at and (first := _place(tokens, left, right)):
                for is_certain, rest in list_parses(right):
                    alike = found[is_certain or _is_certain(tokens, first)]
                    if len(alike) < 2:
                        alike[tuple((one.end, one.written) for one in (first, *rest))] = (first, *rest)
        return tuple((is_certain, parse) for is_certain, alike in found.items() for parse in alike.values())

    parses = list_parses(None)
    best = [parse for is_certain, parse in parses if is_certain] or [parse for _, parse in parses]
    has_rival = len(best) != 1 or _may_be_counted_things(tokens, best[0][-1])
    return None if has_rival or not all(reading.written for reading in best[0]) else best[0]


def _is_certain(tokens: Tokens, reading: Reading) -> bool:
    """A cue before a year does not say where it ends: "in twenty twenty five percent"."""
    return reading.support is Support.CERTAIN and not is_number(tokens.at(reading.end, JOINED))


def _place(tokens: Tokens, left: Reading | None, right: Reading) -> Reading | None:
    """`right` as it reads after `left`, or None if two such numbers are never said in a row."""
    if not left:
        return right
    if tokens.gap(left.end) > JOINED:
        return right
    ours, theirs = tokens.said[left.start : left.end], tokens.said[right.start : right.end]
    # "It cost a hundred and two days later it broke."
    is_later = tokens.at(right.end + 1) in ("later", "earlier", "after", "afterwards", "before")
    if ours[-1] in SCALES and tokens.at(right.end) in cues.PERIODS and is_later:
        return right
    if left.end < right.start:  # "and"
        is_between = tokens.before(left.start) == "between" and not tokens.follows(right.end, "and")
        is_apart = SCALES.keys() & theirs and not _may_reach_into(ours, theirs)
        return right if is_between or is_apart or SCALES.get(ours[-1], 0) >= 10**6 else None
    is_measure = right.kind in _QUANTITIES and (
        right.kind is not Kind.AMOUNT or is_counted(tokens, right.end) or bool(SCALES.keys() & theirs)
    )
    if left.kind in _DATES or (left.is_small and tokens.before(left.start) == "quarter"):
        is_pair = bool(forms.pair(ours)) and {*ours} != {theirs[0]}  # not a stutter
        return right if _may_follow_date(left, right, is_measure, is_pair) else None
    # A rough count, or a stutter: "about twenty twenty five", "twenty thirty percent".
    low, high = forms.cardinal(ours), forms.cardinal(theirs[:1])
    is_count = is_measure or (right.kind is Kind.AMOUNT and _may_be_rough(tokens, left, right))
    return right._replace(written=None) if low and high and low <= high <= 2 * low and is_count else None


def _may_reach_into(ours: forms.Said, theirs: forms.Said) -> bool:
    """Whether the number before an "and" may go on after it: "two hundred and fifty, two hundred and ten"."""
    lead, rest = [*forms.spell_article(ours), "and"], [word for word in theirs if word not in _UNITS]
    # The scale of "two thousand and five million" may be of all of it.
    cuts = (at for at in range(1, len(rest) + 1) if rest[at : at + 1] not in (["hundred"], ["thousand"]))
    return any(forms.amount([*lead, *rest[:at]]) for at in cuts)


def _may_follow_date(left: Reading, right: Reading, is_measure: bool, is_pair: bool) -> bool:
    if left.kind is not Kind.YEAR:  # "July fourth nineteen ten", "the first twenty", "Q four twenty one"
        is_count = right.kind is Kind.AMOUNT and left.kind is not Kind.DAY and not right.is_small
        return is_measure or is_count or right.kind in (Kind.YEAR, Kind.QUARTER, Kind.TIME)
    if right.kind is Kind.YEAR:
        return abs(int((left.written or "0")[:4]) - int((right.written or "0")[:4])) <= _MOST_YEARS_APART
    is_year = left.support is Support.CERTAIN or (is_pair and not right.is_small)
    return (is_year and is_measure) or right.kind in (Kind.ORDINAL, Kind.QUARTER)


def _may_be_rough(tokens: Tokens, left: Reading, right: Reading) -> bool:
    """ "About twenty twenty two", "twenty thirty cars", but not "our twenty thirty goals"."""
    before, is_round = tokens.before(left.start), (right.written or "").endswith(("0", "5"))
    is_topic = tokens.before(left.start - 1).startswith(("talk", "think", "look"))
    counts = is_round and cues.is_plural(tokens.at(right.end, JOINED)) and before not in cues.DETERMINERS
    return counts or (before in cues.HEDGES and not is_topic)


def _is_parted_pair(tokens: Tokens, reading: Reading) -> bool:
    is_pair = forms.pair(tokens.said[reading.start : reading.end]) and reading.support < Support.CERTAIN
    return bool(is_pair) and tokens.widest_gap(reading.start, reading.end) > JOINED


def _may_be_counted_things(tokens: Tokens, reading: Reading) -> bool:
    """ "Twenty one dollar bills" may be twenty bills. "A twenty one dollar fee" is one fee."""
    unit = reading.end - (reading.kind is Kind.MONEY)
    if reading.kind not in _QUANTITIES or tokens.at(unit) not in cues.SINGULAR_UNITS:
        return False
    said, following = tokens.said[reading.start : unit], map(tokens.at, range(unit + 1, unit + 4))
    is_plural = any(map(cues.is_plural, takewhile(lambda word: word not in cues.LINKING_WORDS, following)))
    can_part = len(said) > 1 and "point" not in said
    return can_part and is_plural and tokens.before(reading.start) not in cues.ONE_THING
