"""Numbers that belong together, as in a range, a score or a fraction. All are written in digits, or none."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise

from speechseq.text.edits import Edit, make_set
from speechseq.text.numbers import cues, forms
from speechseq.text.numbers.forms import ORDINALS, SCALES
from speechseq.text.numbers.readings import Kind, Reading, is_counted
from speechseq.text.numbers.stretches import read_stretches
from speechseq.text.numbers.tokens import JOINED, STOP, Tokens

_OPERATORS = make_set("in by times plus minus over equals versus dash slash") | {"out of", "divided by"}
_PAST = make_set("past after") | {"minutes past", "minutes after", "minutes to"}
_ALIKE = ({Kind.YEAR}, {Kind.QUARTER}, {Kind.ORDINAL, Kind.DAY})
_LONGEST_LINK = 5  # tokens


class _Link(Enum):
    NONE = auto()
    ALIKE = auto()  # both are written the same way
    IN_WORDS = auto()  # in digits, either would mislead


def find_numbers(tokens: Tokens) -> Iterator[Edit]:
    readings = list(read_stretches(tokens))
    links = [*(_find_link(tokens, *pair) for pair in pairwise(readings)), _Link.NONE]
    first = 0
    for end, link in enumerate(links[: len(readings)], 1):
        if link is _Link.NONE:
            if _Link.IN_WORDS not in links[first:end]:
                yield from _write_expression(tokens, readings[first:end])
            first = end


def _write_expression(tokens: Tokens, readings: list[Reading]) -> list[Edit]:
    small = [reading.is_small for reading in readings]
    is_brief = len(readings) == 2 and all(
        one.kind is Kind.AMOUNT and one.end - one.start == 1 for one in readings
    )
    if all(small) or (is_brief and any(small)):  # "ten or twelve"
        return []
    if any(reading.kind is Kind.AMOUNT for reading in readings):
        readings = [_unsign(reading) if reading.kind is Kind.MONEY else reading for reading in readings]
    edits = []
    for reading, following in zip(readings, [*readings[1:], None], strict=True):
        start, end, kind, written, *_ = reading
        if written and following and kind is Kind.DAY and following.kind is Kind.YEAR:
            written += "," * (tokens.at(end) != "")
        if tokens.said[start:end] != [written]:
            edits.append(tokens.edit(start, end, written) if written else None)
    return [edit for edit in edits if edit] if all(edits) else []


def _unsign(money: Reading) -> Reading:
    """The currency of "twenty to thirty dollars" may belong to both numbers, so it stays a word."""
    is_whole = money.written and not re.search(r"\.\d\d$", money.written)
    return money._replace(
        end=money.end - 1, written=money.written[1:] if money.written and is_whole else None
    )


def _find_link(tokens: Tokens, left: Reading, right: Reading) -> _Link:
    end = left.end + (tokens.follows(left.end, *cues.HALVES_OF_DAY) if left.kind is Kind.TIME else 0)
    if right.start - end > _LONGEST_LINK or tokens.widest_gap(end - 1, right.start + 1) >= STOP:
        return _Link.NONE
    ours, theirs = tokens.said[left.start : left.end], tokens.said[right.start : right.end]
    between = " ".join(word for word in tokens.said[end : right.start] if word not in ("the", "a"))
    if end == right.start and left.kind is Kind.DAY and right.kind is Kind.YEAR:
        return _Link.ALIKE
    if link := _link_measures(tokens, left, right, between):
        return link
    if not _are_comparable(tokens, left, right):
        return _Link.NONE
    if between in cues.RANGES or (between == "and" and "between" in tokens.nearby(left.start, 2, 0)):
        return _Link.IN_WORDS if _may_share(left, right, ours, theirs) else _Link.ALIKE
    if between == "and":
        is_fraction = theirs[-1] in forms.FRACTIONS or theirs[-1].removesuffix("s") in ORDINALS
        is_fraction = is_fraction and right.kind is Kind.OTHER and left.kind is Kind.AMOUNT
        return _Link.IN_WORDS if is_fraction else _Link.NONE
    if between == "of" and ours[-1].removesuffix("s") in {*ORDINALS, *forms.FRACTIONS}:
        return _Link.IN_WORDS if theirs[0] == "a" else _Link.NONE  # "a quarter of a million"
    is_list = end == right.start and 0 < (forms.cardinal(ours) or 0) < (forms.cardinal(theirs) or 0) < 100
    is_sum = (
        between in _OPERATORS
        and Kind.PERCENT not in (left.kind, right.kind)
        and tokens.gap(end) == JOINED
        and ours[-1] not in forms.FRACTIONS
    )
    return _Link.ALIKE if is_list or is_sum else _Link.NONE


def _are_comparable(tokens: Tokens, left: Reading, right: Reading) -> bool:
    """Not in "five million, or eleven percent", or in "rose in twenty twenty to five percent"."""
    ours, theirs = tokens.said[left.start : left.end], tokens.said[right.start : right.end]
    if right.kind is Kind.PERCENT and (left.kind is Kind.MONEY or SCALES.keys() - {"hundred"} & {*ours}):
        return False
    kinds = {left.kind, right.kind}
    is_mixed = kinds != {Kind.DAY, Kind.AMOUNT} and any(kinds & alike and kinds - alike for alike in _ALIKE)
    return not is_mixed or bool(forms.pair(ours) and forms.pair(theirs))


def _may_share(left: Reading, right: Reading, ours: forms.Said, theirs: forms.Said) -> bool:
    """The scale that only the second has: "two or three hundred"."""
    if left.kind is not Kind.AMOUNT:
        return False
    low, counted = forms.cardinal(ours) or 0, forms.spell_article(theirs)
    scales = [at for at, word in enumerate(theirs) if word in ("hundred", "thousand") and word not in ours]
    return any(low < 10 * (forms.cardinal(counted[:at]) or 1) for at in scales)


def _link_measures(tokens: Tokens, left: Reading, right: Reading, between: str) -> _Link | None:
    """As in "twenty past seven", "five dollars fifty" and "five feet eleven inches"."""
    value = forms.cardinal(tokens.said[right.start : right.end]) or 100
    if value >= 100 or tokens.gap(right.start) > JOINED:
        return None
    if between in _PAST and value <= 12 and not is_counted(tokens, right.end):
        return _Link.IN_WORDS
    unit, *rest = tokens.said[left.end - (left.kind is Kind.MONEY) : right.start] or [""]
    if unit not in cues.LARGER_UNITS or rest not in ([], ["and"]):
        return None
    if tokens.at(right.end) in cues.SMALLER_UNITS:
        return _Link.IN_WORDS if unit in cues.CURRENCIES else _Link.ALIKE
    is_apart = is_counted(tokens, right.end) and tokens.at(right.end) not in ("each", "apiece", "per")
    return None if rest or is_apart else _Link.IN_WORDS
