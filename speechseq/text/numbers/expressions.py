"""Numbers that belong together, as in a range, a score or a fraction. All are written in digits, or none."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from speechseq.text.edits import Edit, make_set
from speechseq.text.numbers import cues, forms
from speechseq.text.numbers.forms import FRACTIONS, ORDINALS, SCALES
from speechseq.text.numbers.readings import FIGURE, Reading, read_run
from speechseq.text.numbers.tokens import COMMA, JOINED, STOP, TURN, Tokens

_RANGES = make_set("to or through until till til")
_OPERATORS = make_set("by times plus minus over equals versus dash slash") | {"out of", "divided by"}
_PAST = make_set("past after") | {"minutes past", "minutes after", "minutes to"}
_LONGEST_LINK = 2  # tokens


class _Run(NamedTuple):
    """Number words with nothing between them."""

    start: int
    end: int


class _Link(Enum):
    NONE = auto()
    ALIKE = auto()  # both are written the same way
    IN_WORDS = auto()  # in digits, either would mislead


def find_numbers(tokens: Tokens) -> Iterator[Edit]:
    runs: list[_Run] = []
    readings: list[Reading | None] = []
    for run in _find_runs(tokens):
        if not (readings and readings[-1] and run.start < readings[-1].end):  # the cents of a sum
            runs.append(run)
            readings.append(read_run(tokens, *run))
    first, in_words = 0, False
    for index in range(1, len(runs) + 1):
        link = _find_link(tokens, runs, readings, index) if index < len(runs) else _Link.NONE
        in_words = in_words or link is _Link.IN_WORDS
        if link is _Link.NONE:
            if not in_words:
                yield from _write_expression(tokens, runs[first:index], readings[first:index])
            first, in_words = index, False


def _write_expression(tokens: Tokens, runs: list[_Run], alone: list[Reading | None]) -> list[Edit]:
    kinds = {reading.kind for reading in alone if reading} & {"time", "year"}
    if not kinds and len(runs) == 2 and all(_is_on_the_quarter(tokens, run) for run in runs):
        kinds = {"time"}  # "nine thirty to ten fifteen"
    like = kinds.pop() if len(kinds) == 1 else ""
    found = [reading or read_run(tokens, *run, like) for run, reading in zip(runs, alone, strict=True)]
    readings = [reading for reading in found if reading]
    if len(readings) < len(runs) or all(reading.kind == "small" for reading in readings):
        return []
    is_brief = all(reading.end - reading.start == 1 for reading in readings)
    if is_brief and len(runs) == 2 and {reading.kind for reading in readings} == {"small", "amount"}:
        return []  # "ten or twelve"
    edits = [
        tokens.edit(start, end, written)
        for start, end, written, _ in readings
        if tokens.said[start:end] != [written]
    ]
    return [edit for edit in edits if edit] if all(edits) else []


def _is_on_the_quarter(tokens: Tokens, run: _Run) -> bool:
    hour, minute = forms.pair(tokens.said[run.start : run.end]) or (0, 0)
    has_rival = tokens.nearby(run.start) & (cues.OF_PRICES | cues.OF_SCORES | cues.OF_YEARS)
    return 1 <= hour <= 12 and minute in (15, 30, 45) and not has_rival


def _find_runs(tokens: Tokens) -> Iterator[_Run]:
    start = 0
    while start < len(tokens):
        end = start + 1
        said = tokens.said[start]
        if _is_number(said) or said in FRACTIONS or (said == "point" and _is_number(tokens.at(end))):
            while _continues(tokens, end):
                end += 1
            end = _find_end_of_code(tokens, start, end)
            yield from _split_run(tokens, start, end)
        start = end


def _is_number(said: str) -> bool:
    """Also "five-year-old", which may end a number that began before it."""
    return forms.is_number_word(said.partition("-")[0]) or bool(FIGURE.fullmatch(said))


def _continues(tokens: Tokens, index: int) -> bool:
    said, before = tokens.at(index), tokens.said[index - 1]
    if before in ORDINALS or before in FRACTIONS:
        return False
    if said == "point" or (said == "and" and before in SCALES):
        return _is_number(tokens.at(index + 1))
    return _is_number(said) or said in FRACTIONS


def _find_end_of_code(tokens: Tokens, start: int, end: int) -> int:
    """Punctuation strews commas over a code that is read out slowly. Groups of three or more stay apart."""
    if not (forms.digit_string(tokens.said[start:end]) and tokens.nearby(start) & cues.OF_CODES):
        return end
    last = end
    while tokens.at(last, COMMA) in forms.DIGITS:
        last += 1
    breaks = [start, *(at for at in range(end, last) if tokens.gap(at) != JOINED), last]
    is_grouped = all(breaks[at + 1] - breaks[at] >= 3 for at in range(len(breaks) - 1))
    # In "four five six, one more thing" the last digit is none.
    goes_on = tokens.gap(last) == JOINED and (last - breaks[-2] == 1 or _is_number(tokens.at(last)))
    return end if is_grouped or goes_on or last - start < 4 or tokens.said[last - 1] == "oh" else last


def _split_run(tokens: Tokens, start: int, end: int) -> list[_Run]:
    said = tokens.said[start:end]
    if said[0] in ("oh", "o") and len(said) > 1 and not forms.digit_string(said):
        is_exclaimed = not tokens.follows(end, "hours") and tokens.before(start) not in cues.BEFORE_TIMES
        return _split_run(tokens, start + 1, end) if is_exclaimed else [_Run(start, end)]
    if said in (["oh"], ["o"]) and not tokens.nearby(start) & cues.OF_CODES:
        return []
    if said.count("and") == 1 and said[-1] in SCALES and forms.amount(said) is None:
        middle = start + said.index("and")  # "one hundred and two hundred"
        return [_Run(start, middle), _Run(middle + 1, end)]
    return [_Run(start, end)]


def _find_link(tokens: Tokens, runs: list[_Run], readings: list[Reading | None], index: int) -> _Link:
    """Between the run at `index` and the one before."""
    first, second, left, right = runs[index - 1], runs[index], readings[index - 1], readings[index]
    end, start = left.end if left else first.end, right.start if right else second.start
    if left and left.kind == "time":
        end += tokens.follows(end, "am", "pm", "a m", "p m", "a.m", "p.m", "o'clock")
    if start - end > _LONGEST_LINK + 1 or any(tokens.gap(at) == TURN for at in range(end, start + 1)):
        return _Link.NONE
    ours, theirs = tokens.said[first.start : first.end], tokens.said[second.start : second.end]
    if first.end == second.start:
        return _link_neighbours(tokens, runs, index)
    between = " ".join(word for word in tokens.said[end:start] if word not in ("the", "a"))
    if between == "and" and ours[-1] in SCALES and forms.amount([*ours, "and", *theirs]):
        return _Link.IN_WORDS  # "two hundred, and fifty"
    if between == "point":  # "three, point five"
        return _Link.IN_WORDS
    if any(tokens.gap(at) >= STOP for at in range(end, start + 1)):
        return _Link.NONE
    if tokens.gap(start) == JOINED and (link := _link_measures(tokens, first, second, between)):
        return link
    shares_scale = theirs[-1] in SCALES and theirs[-1] not in ours  # "two or three hundred"
    shares_currency = bool(right and right.kind == "money" and not (left and left.kind == "money"))
    is_range = between in _RANGES or (
        between == "and" and "between" in tokens.said[max(first.start - 2, 0) : first.start]
    )
    if is_range:
        is_clock = between == "to" and ours == ["quarter"]
        return _Link.IN_WORDS if shares_scale or shares_currency or is_clock else _Link.ALIKE
    if between == "and":
        is_fraction = theirs[-1] in FRACTIONS or theirs[-1].removesuffix("s") in ORDINALS
        if shares_scale or (is_fraction and ours[-1] not in ORDINALS and tokens.said[start - 1] != "the"):
            return _Link.IN_WORDS
        is_pair = all(forms.pair(said) for said in (ours, theirs))
        return _Link.ALIKE if is_pair or _is_in_list(tokens, runs, index - 1) else _Link.NONE
    is_ratio = between == "in" and not (right and right.kind == "year") and tokens.said[start - 1] == "in"
    is_sum = between in _OPERATORS and ours[-1] not in FRACTIONS
    return _Link.ALIKE if (is_sum or is_ratio) and tokens.gap(end) == JOINED else _Link.NONE


def _link_measures(tokens: Tokens, first: _Run, second: _Run, between: str) -> _Link | None:
    """As in "twenty past seven", "five dollars fifty" and "five feet eleven inches"."""
    if between in _PAST and (forms.cardinal(tokens.said[second.start : second.end]) or 13) <= 12:
        return _Link.IN_WORDS
    unit, *rest = tokens.said[first.end : second.start]
    if rest in ([], ["and"]) and (unit in cues.LARGER_UNITS or unit in cues.CURRENCIES):
        if tokens.at(second.end) in cues.SMALLER_UNITS:
            return _Link.IN_WORDS if unit in cues.CURRENCIES else _Link.ALIKE
        return None if rest or tokens.at(second.end) in cues.COUNTED else _Link.IN_WORDS
    return None


def _link_neighbours(tokens: Tokens, runs: list[_Run], index: int) -> _Link:
    """Only a mark or a pause parts them, which may be a stray one inside a number."""
    first, second = runs[index - 1], runs[index]
    ours, theirs = tokens.said[first.start : first.end], tokens.said[second.start : second.end]
    whole, gap = [*ours, *theirs], tokens.gap(second.start)
    is_one_number = forms.amount(whole) or forms.ordinal(whole) or theirs[0] == "point"
    if forms.digit_string(whole) and max(len(ours), len(theirs)) >= 3:
        if min(len(ours), len(theirs)) >= 3:
            return _Link.ALIKE
        return _Link.NONE if gap == STOP and tokens.gap(second.end) == JOINED else _Link.IN_WORDS
    if gap == STOP:
        is_stray = tokens.is_after_filler(second.start) or theirs[0] == "point" or theirs[0] in SCALES
        return _Link.IN_WORDS if is_one_number and is_stray else _Link.NONE
    if is_one_number:
        return _Link.IN_WORDS
    if gap == JOINED:  # "July fourth nineteen ten", "the first twenty"
        return _Link.NONE
    if _is_in_list(tokens, runs, index) or _is_in_list(tokens, runs, index + 1):
        return _Link.ALIKE
    if forms.pair(whole) and not cues.MONTHS & {tokens.before(first.start)}:  # "nineteen, eighty four"
        return _Link.IN_WORDS
    return _Link.ALIKE if forms.pair(ours) and forms.pair(theirs) else _Link.NONE


def _is_in_list(tokens: Tokens, runs: list[_Run], index: int) -> bool:
    """Whether the run at `index` follows another after a comma, with a third before or after them."""

    def are_listed(at: int) -> bool:
        if not 0 < at < len(runs) or tokens.gap(runs[at].start) > COMMA:
            return False
        return tokens.said[runs[at - 1].end : runs[at].start] in ([], ["and"], ["or"])

    follows_comma = are_listed(index) and runs[index - 1].end == runs[index].start
    return follows_comma and (are_listed(index - 1) or are_listed(index + 1))
