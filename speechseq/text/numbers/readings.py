"""Every way to read some number words as one number, given the words around them."""

import re
from collections.abc import Iterator
from enum import Enum, IntEnum, auto
from itertools import pairwise, takewhile
from typing import NamedTuple

from speechseq.decoding.spoken_forms import SMALL_NUMBERS
from speechseq.text.numbers import cues, forms
from speechseq.text.numbers.forms import SCALES
from speechseq.text.numbers.tokens import COMMA, JOINED, PAUSE, STOP, Tokens

PERCENT = ("percent", "per cent")
_DECIMALS = {"and a half": ".5", "and one half": ".5", "and a quarter": ".25", "and three quarters": ".75"}
_LARGEST_IN_WORDS = 10
_PRICE_ENDINGS = (49, 50, 95, 98, 99)
_ON_THE_QUARTER = f"|(?:{'|'.join(SMALL_NUMBERS)}|twenty) (?:fifteen|thirty|forty five)"
_UNITS = "|".join(SMALL_NUMBERS[1:10])
_PHONE_SHAPES = ([3, 4], [3, 3, 4], [1, 3, 3, 4])
_BESIDE_THREE_DIGITS = cues.OF_PRICES | cues.OF_SCORES | cues.OF_TIMES | {"at", "am", "pm", "m"}
_NO_STREETS = cues.LINKING_WORDS | cues.COUNTED | {"", "took", "takes", "take"}
_BEFORE_SUMS = cues.OF_PRICES | cues.HEDGES | (cues.BEFORE_PRICES - {"for", "from"}) | {"was", "to"}
_NAMES = ("nine eleven", "seven eleven")


class Kind(Enum):
    AMOUNT = auto()
    PERCENT = auto()
    MONEY = auto()
    YEAR = auto()
    TIME = auto()
    DAY = auto()
    ORDINAL = auto()
    QUARTER = auto()
    CODE = auto()
    OTHER = auto()


_FIGURES = {
    r"\d\d?:\d\d": Kind.TIME,
    r"(1[7-9]|20)\d\d": Kind.YEAR,
    r"\d+(st|nd|rd|th)": Kind.ORDINAL,
    r".+%": Kind.PERCENT,
}


class Support(IntEnum):
    """How strongly the words around call for a reading. Of rivals, only the best supported are left."""

    NONE = 0
    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3


class Reading(NamedTuple):
    """Of the tokens [start, end). One that is not `written`, such as a score, is only a rival to others."""

    start: int
    end: int
    kind: Kind
    written: str | None
    support: Support = Support.POSSIBLE
    is_small: bool = False  # it is written only beside others that are


def list_readings(tokens: Tokens, start: int, end: int) -> list[Reading]:
    readers = (_read_figure, _read_amount, _read_date, _read_pair, _read_code)
    found = [reading for read in readers for reading in read(tokens, start, end) if reading.support]
    if tokens.widest_gap(start, end) >= STOP:
        found = [
            reading if reading.kind is Kind.CODE else reading._replace(written=None) for reading in found
        ]
    best = max((reading.support for reading in found), default=None)
    return [reading for reading in found if reading.support == best]


def is_counted(tokens: Tokens, end: int) -> bool:
    """Whether the words after a number say what it counts."""
    is_share = tokens.at(end) == "of" and tokens.at(end + 1) in ("them", "us", "these", "those", "our", "my")
    is_more = tokens.at(end, JOINED) == "more" and cues.is_plural(tokens.at(end + 1) or "s")
    return is_share or is_more or tokens.at(end, JOINED) in cues.COUNTED


def _rate(certain: object, likely: object = False, possible: object = False) -> Support:
    return Support(3 if certain else 2 if likely else bool(possible))


def _read_figure(tokens: Tokens, start: int, end: int) -> Iterator[Reading]:
    """What a model has written in digits already."""
    if end - start == 1 and forms.FIGURE.fullmatch(figure := tokens.said[start]):
        kind = next((kind for shape, kind in _FIGURES.items() if re.fullmatch(shape, figure)), Kind.AMOUNT)
        is_day = kind in (Kind.AMOUNT, Kind.ORDINAL) and _follows_month(tokens, start)
        yield Reading(start, end, Kind.DAY if is_day else kind, figure)


def _read_amount(tokens: Tokens, start: int, end: int) -> Iterator[Reading]:
    said, percent = tokens.said[start:end], tokens.follows(end, *PERCENT)
    if percent and (decimals := _DECIMALS.get(" ".join(said[-3:]))):
        if whole := forms.cardinal(said[:-3]) or (len(said) == 4 and said[0].isdecimal() and said[0]):
            yield Reading(start, end + percent, Kind.PERCENT, f"{whole}{decimals}%")
        return
    has_article = said[0] in ("a", "an")
    amount = forms.amount(forms.spell_article(said))
    if not amount or (said == ["one"] and tokens.follows(end, "of", "another", "who", "side")):
        return
    # "One million two" may be 1.2 million.
    is_noun = (tokens.before(start), *said[:2]) == ("at", "one", "point") or (
        said[1:2] == ["point"] and len(said) == 3 and tokens.at(end) == "point"  # "one point, two point"
    )
    if is_noun or re.search(r",000,(?!000)\d+$", amount):
        yield Reading(start, end, Kind.OTHER, None)
    elif percent:  # "two thousand thirty percent" is a year and a share
        is_odd = re.match(r"\d+,\d\d\d", amount) and said[-1] not in SCALES
        yield Reading(start, end + percent, Kind.PERCENT, None if is_odd else f"{amount}%")
    elif has_article and said[1:] and tokens.at(end) in cues.SINGULAR_UNITS:  # "a hundred dollar bill"
        yield Reading(start, end, Kind.OTHER, None)
    elif tokens.at(end) in cues.CURRENCIES:
        yield _read_money(tokens, start, end, amount)
    elif amount.isdecimal() and int(amount) <= 12 and tokens.follows(end, *cues.HALVES_OF_DAY):
        yield Reading(start, end, Kind.TIME, None if tokens.follows(end, "am i") else amount)
    elif re.fullmatch(r"1,\d\d\d|2,0\d\d", amount) and amount != "1,000":
        # Without a comma, "two thousand and five" is right as a year too.
        is_year = not is_counted(tokens, end) and "," in amount and amount >= "1,9" and not has_article
        # "By June twenty two thousand homes were lost."
        may_count = cues.is_plural(tokens.at(end, JOINED))
        support = _rate(is_year and _calls_for_year(tokens, start) and not may_count, possible=True)
        yield Reading(start, end, Kind.YEAR if is_year else Kind.AMOUNT, amount.replace(",", ""), support)
    else:
        is_small = (amount.isdecimal() and int(amount) <= _LARGEST_IN_WORDS) or (has_article and not said[2:])
        is_house = "," in amount and _precedes_street(tokens, end)
        yield Reading(
            start, end, Kind.AMOUNT, amount.replace(",", "") if is_house else amount, is_small=is_small
        )


def _read_money(tokens: Tokens, start: int, end: int, amount: str) -> Reading:
    money, first = cues.CURRENCIES[tokens.said[end]] + amount, end + 1 + tokens.follows(end + 1, "and")
    for last in (first + 1, first + 2):
        cents = tokens.follows(last, "cents", "cent") and forms.cardinal(tokens.said[first:last])
        if (
            cents
            and cents < 100
            and amount.replace(",", "").isdecimal()
            and tokens.widest_gap(end, last) < STOP
        ):
            return Reading(start, last + 1, Kind.MONEY, f"{money}.{cents:02}")
    is_word = tokens.said[start:end] in (["a"], ["an"])
    return Reading(start, end + 1, Kind.MONEY, None if is_word else money)


def _read_date(tokens: Tokens, start: int, end: int) -> Iterator[Reading]:
    """Days and other ordinals, quarters, decades, and years such as 2019-20."""
    said, before = tokens.said[start:end], tokens.before(start)
    value, ordinal = forms.cardinal(said) or 0, forms.ordinal(said)
    is_day = _follows_month(tokens, start) and tokens.before(start - 1) not in ("in", "last")
    if is_day and 1 <= value <= 31 and not is_counted(tokens, end) and not tokens.follows(end, "of the"):
        is_small = value <= _LARGEST_IN_WORDS and not _ends_phrase(tokens, end)
        yield Reading(start, end, Kind.DAY, str(value), Support.LIKELY, is_small)
    elif ordinal and (is_day or _precedes_month(tokens, end)) and int(ordinal[:-2]) <= 31:
        is_period = tokens.follows(end, "quarter", "half", "week")
        yield Reading(start, end, Kind.DAY, ordinal, is_small=bool(is_period))
    elif ordinal:
        # "A twentieth of it", "a twenty second delay", "thirty first time buyers".
        is_named = tokens.follows(end, "century", "birthday", "anniversary", "floor", "street", "avenue")
        is_definite = before in cues.DETERMINERS - {"a", "an"} or before.endswith("'s")
        is_fraction = not is_definite and tokens.at(end) == "of"
        may_count = not is_definite or cues.is_plural(tokens.at(end, JOINED))
        may_part = len(said) > 1 and (said[-1] == "second" or may_count)
        written = (
            None if is_fraction or (may_part and not (is_named or _ends_phrase(tokens, end))) else ordinal
        )
        yield Reading(start, end, Kind.ORDINAL, written, is_small=int(ordinal[:-2]) <= _LARGEST_IN_WORDS)
    if len(said) == 2 and "q" in said and (n := forms.cardinal([w for w in said if w != "q"]) or 5) <= 4:
        yield Reading(start, end, Kind.QUARTER, f"Q{n}" if said[0] == "q" else f"{n}Q")
    if decade := forms.decade(said):
        yield Reading(start, end, Kind.OTHER, decade)
    for middle in range(start + 2, min(start + 4, end)):
        century, year = forms.pair(tokens.said[start:middle]) or (0, 0)
        if century in (19, 20) and forms.cardinal(tokens.said[middle:end]) == year + 1 > 10:
            # "Nineteen twenty twenty one" may be someone counting, and "twenty twenty twenty one" a stutter.
            has_rival = said[1] == said[2] or is_counted(tokens, end)
            yield Reading(start, end, Kind.YEAR, None if has_rival else f"{century}{year}-{year + 1}")


def _read_pair(tokens: Tokens, start: int, end: int) -> Iterator[Reading]:
    """A year, a time or a door's number, or what has no sure spelling: a price, a score or a name."""
    if not (pair := forms.pair(said := tokens.said[start:end])):
        return
    (first, second), before, nearby = pair, tokens.before(start), tokens.nearby(start)
    if not tokens.follows(end, *PERCENT) and tokens.at(end) not in cues.CURRENCIES:
        yield Reading(start, end, Kind.YEAR, f"{first}{second:02}", _rate_year(tokens, start, end, *pair))
        yield Reading(start, end, Kind.TIME, f"{first}:{second:02}", _rate_time(tokens, start, end, *pair))
    is_label = before in cues.BEFORE_LABELS and tokens.before(start - 1) not in cues.DETERMINERS
    if (is_label and not is_counted(tokens, end)) or _precedes_street(tokens, end):
        support = _rate(is_label or nearby & cues.OF_HOUSES, likely=True)
        yield Reading(start, end, Kind.YEAR if first > 16 else Kind.CODE, f"{first}{second:02}", support)
    close, has_ending = tokens.nearby(start, 3, 0), second in _PRICE_ENDINGS and not nearby & cues.OF_TIMES
    is_open = before not in cues.BEFORE_YEARS | cues.DETERMINERS
    is_price = (
        (first < 17 and tokens.follows(end, *cues.RATES))
        or (
            has_ending
            and (tokens.follows(end, *cues.RATES) or before in cues.BEFORE_PRICES or nearby & cues.OF_PRICES)
        )
        or (close & cues.OF_PRICES and (first < 17 or before in _BEFORE_SUMS))
    )
    is_score = (
        tokens.nearby(start, 4, 0) & cues.OF_SCORES
        and second < 30
        and before not in cues.LINKING_WORDS - {"us", "them", "it", "was", "is"}
    )
    is_name = " ".join(said) in _NAMES or (second == first + 1 and first < 19)  # or the years 2018-19
    is_sure = (
        is_name and tokens.widest_gap(start, end) == JOINED and not tokens.follows(end, *cues.HALVES_OF_DAY)
    )
    support = _rate(is_sure, is_open and (is_price or is_score), first < 17)
    yield Reading(start, end, Kind.OTHER, None, support)


def _rate_year(tokens: Tokens, start: int, end: int, century: int, rest: int) -> Support:
    before, is_usual = tokens.before(start), 1700 <= 100 * century + rest < 2080
    if not 10 <= century <= 20:
        return Support.NONE
    is_called = _calls_for_year(tokens, start) and (is_usual or before == "in" or rest % 5 or rest >= 60)
    if not is_usual and century <= rest <= 2 * century and cues.is_plural(tokens.at(end)):
        return Support.NONE  # "in ten, twelve barrels"
    if is_counted(tokens, end):
        return _rate(False, possible=is_called)
    is_led = before in cues.BEFORE_YEARS_OR_TIMES | cues.DETERMINERS | {"of", "for", "and"}
    is_likely = is_usual and (is_led or tokens.nearby(start) & cues.OF_YEARS)
    is_recent = 1900 <= 100 * century + rest < 2040 or (is_usual and before in cues.RANGES)
    # "She was nineteen, twenty", "it went up to nineteen ninety five".
    is_sum = rest in _PRICE_ENDINGS and before == "to" and tokens.before(start - 1) in ("up", "down")
    has_rival = before in cues.BEFORE_VALUES or is_sum or (century, rest) == (19, 20)
    return _rate(is_called or tokens.follows(end, "b c", "bc", "a d"), is_likely, is_recent and not has_rival)


def _rate_time(tokens: Tokens, start: int, end: int, hour: int, minute: int) -> Support:
    before, nearby = tokens.before(start), tokens.nearby(start)
    if hour > 23 or minute > 59 or is_counted(tokens, end):
        return Support.NONE
    is_at = before == "at" and not tokens.before(start - 1).startswith("look")
    is_led = (
        is_at or before in cues.BEFORE_YEARS_OR_TIMES | {"for"} or tokens.at(end) in cues.OF_TIMES | {"to"}
    )
    is_cued = is_led and nearby & cues.OF_TIMES and (is_at or minute % 5 == 0)
    is_ranged = _is_beside_time(tokens, start, end, minute)
    if hour > 12:
        is_likely = (is_cued or (is_ranged and hour > 16)) and not nearby & cues.OF_YEARS
        return _rate(False, is_likely, is_at and hour > 16 and minute % 5 == 0)
    # "At three fifty" may be a price or an oven's heat.
    is_certain = tokens.follows(end, *cues.HALVES_OF_DAY, *cues.TIMES_OF_DAY, "o'clock")
    is_told = before == "is" and tokens.before(start - 1) == "time"
    return _rate(is_certain, is_told or is_cued or is_ranged or (is_at and minute % 15 == 0))


def _is_beside_time(tokens: Tokens, start: int, end: int, minute: int) -> bool:
    """At the other end of a range: "nine thirty to ten fifteen", "nine a m to five thirty"."""
    time = r"\d:\d\d|\b[ap][ .]?m" + (_ON_THE_QUARTER if minute % 15 == 0 else "")
    link = "|".join(cues.RANGES | {"and"})
    before, after = " ".join(tokens.said[max(start - 4, 0) : start]), " ".join(tokens.said[end : end + 6])
    is_last = re.search(rf"(?:{time}) (?:{link})$", before)
    return bool(is_last or re.match(rf"(?:{link}) (?:\w+ ){{0,2}}\d?(?:{time})\b(?! (?:{_UNITS}))", after))


def _read_code(tokens: Tokens, start: int, end: int) -> Iterator[Reading]:
    """Digits that are read out, with whatever pauses and marks between them."""
    said, has_cue = tokens.said[start:end], bool(tokens.nearby(start) & cues.OF_CODES)
    beside = tokens.before(start, STOP), tokens.at(end, STOP)
    is_whole = not any(word in forms.DIGITS or word.isdecimal() for word in beside)
    if address := "dot" in said and forms.ip_address(said):
        yield Reading(start, end, Kind.CODE, address, Support.CERTAIN)
    if [len(word) * word.isdecimal() for word in said] in _PHONE_SHAPES:  # as a model wrote it: "555. 0199."
        # Not "the account grew by 500. 2019 was better".
        is_apart = tokens.gap(end - 1) > max(tokens.gap(end), PAUSE) or said[-1][:2] in ("19", "20")
        is_cued = has_cue and (len(said) > 2 or not is_apart or tokens.gap(end - 1) == JOINED)
        is_phone = is_cued or said[-1][0] == "0" or (len(said) > 2 and tokens.gap(end - 1) == STOP)
        yield Reading(start, end, Kind.CODE, "-".join(said), _rate(is_whole and is_phone))
    digits = forms.digit_string(said)
    if not digits and has_cue and sum(word in forms.DIGITS for word in said) >= 3:
        digits = digits if len(grouped := forms.grouped_digits(said) or "") not in (7, 10, 11) else grouped
    if not digits or len(said) < 3:
        return
    # In "four five six, one more thing" the last digit may be none.
    gaps = [tokens.gap(at) for at in range(start + 1, end)]
    is_loose = max(gaps[:-1]) < gaps[-1] > tokens.gap(end) or max(gaps[1:]) < gaps[0] == STOP
    is_code = not is_counted(tokens, end) and not _may_be_no_code(tokens, start, end, digits)
    support = _rate(is_whole and is_code and not is_loose, possible=True)
    yield Reading(start, end, Kind.CODE, digits if is_code else None, support)


def _may_be_no_code(tokens: Tokens, start: int, end: int, digits: str) -> bool:
    """Someone may be counting, listing, stuttering or exclaiming, and "three oh five" may be a time."""
    if _precedes_street(tokens, end):
        return False
    steps, nearby = {int(b) - int(a) for a, b in pairwise(digits)}, tokens.nearby(start)
    if cues.OF_CODES & (tokens.nearby(start, 3, 0) if len(digits) == 3 else nearby):
        return len(digits) == 3 and tokens.at(end) in cues.RANGES
    if len(digits) > 4:
        return steps in ({1}, {-1}) or not int(digits) or bool(tokens.nearby(start, 3, 0) & cues.OF_SCORES)
    is_list = steps <= {0, 1, 2} or steps == {-1} or (min(steps) > 0 and "0" not in digits)
    is_parted = all(tokens.gap(at) >= COMMA for at in range(start + 1, end))
    is_other = nearby & _BESIDE_THREE_DIGITS or tokens.at(end) == "of" or tokens.before(start) in ("h", "q")
    return is_list or is_parted or tokens.said[start] in ("oh", "o") or bool(is_other and len(digits) == 3)


def _calls_for_year(tokens: Tokens, start: int) -> bool:
    """After "in", "July", "July of", "July fourth" or "Q four"."""
    at = start
    while start - at < 2 and (forms.is_number(word := tokens.before(at, COMMA)) or word == "of"):
        at -= 1
    is_dated = tokens.before(at, COMMA) in cues.MONTHS | {"q", "quarter", "half"}
    return is_dated or tokens.before(start) in cues.BEFORE_YEARS


def _follows_month(tokens: Tokens, start: int) -> bool:
    """ "May" and "march" are verbs too: "you may first ask", "they march five miles"."""
    month, before = tokens.before(start), tokens.before(start - 1)
    if month not in ("may", "march") or not tokens.is_lower_case(start - 1) or before in cues.BEFORE_MONTHS:
        return month in cues.MONTHS
    is_adverb = tokens.said[start] in ("first", "second", "one") and not _ends_phrase(tokens, start + 1)
    return before not in cues.SUBJECTS and not is_adverb


def _ends_phrase(tokens: Tokens, end: int) -> bool:
    """No noun or verb follows, to which the number might belong."""
    following = tokens.at(end, JOINED)
    return following in cues.LINKING_WORDS - {"be", "have"} or not following or forms.is_number(following)


def _precedes_month(tokens: Tokens, end: int) -> bool:
    return tokens.at(end + tokens.follows(end, "of")) in cues.MONTHS - ({"may"} & {tokens.at(end)})


def _precedes_street(tokens: Tokens, end: int) -> bool:
    """Whose name has up to three words."""
    name = list(takewhile(lambda word: word not in _NO_STREETS, map(tokens.at, range(end, end + 4))))
    return bool(cues.STREETS.intersection(name[1:]) or cues.BEFORE_STREETS.intersection(name[:1]))
