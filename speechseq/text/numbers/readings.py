"""What one run of number words may be written as, given the words around it."""

import re
from typing import NamedTuple

from speechseq.text.edits import make_set
from speechseq.text.numbers import cues, forms
from speechseq.text.numbers.forms import SCALES, Said
from speechseq.text.numbers.tokens import COMMA, STOP, Tokens

FIGURE = re.compile(r"[-$€£]?\d[\d,.:]*(?:%|st|nd|rd|th|s)?")
_LARGEST_IN_WORDS = 10
_TIMES_OF_DAY = ("in the morning", "in the afternoon", "in the evening", "at night", "tonight", "tomorrow")
_HALVES_OF_DAY = ("am", "pm", "a m", "p m", "a.m", "p.m")
_PERCENT = ("percent", "per cent")
_DECIMALS = {"and a half": ".5", "and one half": ".5", "and a quarter": ".25", "and three quarters": ".75"}
_PARTS = forms.FRACTIONS | make_set("third thirds tenth")
_PRICE_ENDINGS = (25, 49, 50, 75, 95, 98, 99)


class Reading(NamedTuple):
    """Stands for the tokens [start, end). A `small` one is written only beside others that are."""

    start: int
    end: int
    written: str
    kind: (
        str  # amount, small, percent, money, time, year, ordinal, code, or figure if it is in digits already
    )


def read_run(tokens: Tokens, start: int, end: int, like: str = "") -> Reading | None:
    """`like` is the kind of another number in the same range or list: a time or a year."""
    said, before = tokens.said[start:end], tokens.before(start)
    if before in ("double", "triple") or (before, *said[:2]) == ("at", "one", "point"):
        return None
    if before == "half" and (len(said) == 1 or said[0] in SCALES):  # "half eleven"
        return None
    if before == "between" and "and" in said and not tokens.follows(end, "and"):
        return None
    if said == ["one"] and tokens.follows(end, "of", "another", "who", "side"):
        return None
    if said[0] in SCALES and before == "a":
        return _read_after_article(tokens, start - 1, end)
    if len(said) == 1 and FIGURE.fullmatch(said[0]):
        return _read_fraction(tokens, start, end, said[0]) or _read_figure(start, said[0])
    if written := _write_time(tokens, start, end, like == "time"):
        return Reading(start, end, written, "time")
    if written := _write_year(tokens, start, end, like == "year"):
        return Reading(start, end, written, "year")
    if written := forms.ordinal(said):
        return _read_ordinal(tokens, start, end, written)
    if amount := forms.amount(said):
        return _read_with_unit(tokens, start, end, amount) or _read_bare(start, end, amount)
    return _read_code(tokens, start, end)


def _read_figure(start: int, figure: str) -> Reading:
    is_time, is_year = re.fullmatch(r"\d\d?:\d\d", figure), re.fullmatch(r"(1[7-9]|20)\d\d", figure)
    return Reading(start, start + 1, figure, "time" if is_time else "year" if is_year else "figure")


def _read_after_article(tokens: Tokens, start: int, end: int) -> Reading | None:
    """As in "a hundred and five", but not "a hundred" alone or "half a million dollars"."""
    said = ["one", *tokens.said[start + 1 : end]]
    if _PARTS & set(tokens.said[max(start - 2, 0) : start]) or tokens.follows(end, "dollar", "euro"):
        return None
    if not (amount := forms.amount(said)):
        return None
    bare = _read_bare(start, end, amount)
    return _read_with_unit(tokens, start, end, amount) or (bare if said[2:] else bare._replace(kind="small"))


def _read_bare(start: int, end: int, amount: str) -> Reading:
    if amount.isdigit() and int(amount) <= _LARGEST_IN_WORDS:
        return Reading(start, end, amount, "small")
    # Without a comma, "two thousand and five" is right as a year too.
    if re.fullmatch(r"1,\d\d\d|2,0\d\d", amount) and amount != "1,000":
        return Reading(start, end, amount.replace(",", ""), "amount")
    return Reading(start, end, amount, "amount")


def _read_fraction(tokens: Tokens, start: int, end: int, amount: str) -> Reading | None:
    for phrase, decimals in _DECIMALS.items():
        length = tokens.follows(end, *(f"{phrase} {unit}" for unit in _PERCENT))
        if length and amount.isdigit():
            return Reading(start, end + length, f"{amount}{decimals}%", "percent")
    return None


def _read_with_unit(tokens: Tokens, start: int, end: int, amount: str) -> Reading | None:
    if length := tokens.follows(end, *_PERCENT):
        return Reading(start, end + length, f"{amount}%", "percent")
    if tokens.at(end) not in cues.CURRENCIES:
        return _read_fraction(tokens, start, end, amount)
    money, end = cues.CURRENCIES[tokens.said[end]] + amount, end + 1
    first = end + tokens.follows(end, "and")
    for last in (first + 1, first + 2):
        cents = tokens.follows(last, "cents", "cent") and forms.cardinal(tokens.said[first:last])
        is_whole = amount.replace(",", "").isdigit()
        if cents and cents < 100 and is_whole and all(map(tokens.at, range(end, last))):
            return Reading(start, last + 1, f"{money}.{cents:02}", "money")
    return Reading(start, end, money, "money")


def _write_time(tokens: Tokens, start: int, end: int, beside_time: bool) -> str | None:
    said, before, nearby = tokens.said[start:end], tokens.before(start), tokens.nearby(start)
    hour, minute = forms.pair(said) or (forms.cardinal(said) or 0, 0)
    if not (1 <= hour <= 23 and minute < 60) or tokens.follows(end, "am i"):
        return None
    if hour <= 12 and tokens.follows(end, *_HALVES_OF_DAY):
        return f"{hour}:{minute:02}" if minute else str(hour)
    if not minute or tokens.at(end) in cues.COUNTED:
        return None
    has_rival = nearby & (cues.OF_PRICES | cues.OF_SCORES)
    has_cue = bool(nearby & cues.OF_TIMES)
    if hour <= 12:
        # "At three fifty" may be a price or an oven's heat.
        is_usual = before in cues.BEFORE_TIMES and minute % 15 == 0
        is_cued = has_cue and (
            before in cues.BEFORE_TIMES | cues.BEFORE_YEARS_OR_TIMES or tokens.follows(end, "to")
        )
        is_time = tokens.follows(end, *_TIMES_OF_DAY) or ((is_usual or is_cued) and not has_rival)
    else:
        # "Open from nineteen thirty" may be a year. Few sentences about a day's hours name one before 1700.
        is_cued = before == "at" or (before in cues.BEFORE_YEARS_OR_TIMES and hour < 17)
        is_time = has_cue and is_cued and not has_rival and not nearby & cues.OF_YEARS
    return f"{hour}:{minute:02}" if is_time or beside_time else None


def _write_year(tokens: Tokens, start: int, end: int, beside_year: bool) -> str | None:
    said, before, nearby = tokens.said[start:end], tokens.before(start), tokens.nearby(start)
    century, rest = forms.pair(said) or (0, 0)
    if not 10 <= century <= 20 or before == "at" or tokens.at(end) in cues.COUNTED:
        return forms.decade(said)
    year = 100 * century + rest
    if before in ("in", "year") or tokens.follows(end, "b c", "bc", "a d"):
        return str(year)
    # "March fifth, ten thirty" ends in a time.
    if (before in cues.BEFORE_YEARS or _is_in_date(tokens, start)) and (
        century >= 17 or rest % 5 or rest >= 60
    ):
        return str(year)
    could_be_score = century == 20 and rest >= 10 and before not in ("since", "until", "till", "the")
    could_be_time = rest < 60 and not nearby & cues.OF_YEARS
    if (
        (nearby & cues.OF_PRICES and before != "since")
        or (nearby & cues.OF_SCORES and (could_be_score or (10 <= rest < 30 and before != "the")))
        or (nearby & cues.OF_TIMES and could_be_time)
    ):
        return None
    if beside_year:
        return str(year)
    is_usual = 1700 <= year < 2030
    if before in cues.BEFORE_YEARS_OR_TIMES or before in ("since", "of"):
        on_the_quarter = could_be_time and rest % 15 == 0 and before in cues.BEFORE_YEARS_OR_TIMES
        could_be_price = before in ("from", "around") and rest in (95, 99) and not nearby & cues.OF_YEARS
        is_year = (
            century > 12 and (century >= 17 or not could_be_time) and not (on_the_quarter or could_be_price)
        )
    else:
        is_subject = tokens.gap(start) >= STOP and tokens.follows(end, "was", "saw", "has been", "will be")
        is_named = before == "the" or (before == "was" and century < 20 and rest not in _PRICE_ENDINGS)
        has_cue = nearby & cues.OF_YEARS and rest not in (95, 99)
        is_year = is_usual and bool(is_subject or is_named or has_cue)
    return str(year) if is_year else None


def _is_month(tokens: Tokens, index: int) -> bool:
    """ "May" and "march" are verbs too."""
    said = tokens.said[index] if 0 <= index < len(tokens) else ""
    return said in cues.MONTHS and not (said in ("may", "march") and tokens.is_lower_case(index))


def _is_in_date(tokens: Tokens, start: int) -> bool:
    """After "July", "July of" or "July fourth"."""
    if tokens.gap(start) > COMMA:
        return False
    at = start - 1
    while at > max(start - 3, 0) and (
        tokens.said[at] == "of" or forms.is_number_word(tokens.said[at]) or FIGURE.fullmatch(tokens.said[at])
    ):
        at -= 1
    return _is_month(tokens, at)


def _read_ordinal(tokens: Tokens, start: int, end: int, written: str) -> Reading | None:
    before = tokens.before(start)
    if before in ("a", "an") and tokens.follows(end, "of"):  # "a twentieth of it"
        return None
    is_date = (before and _is_month(tokens, start - 1)) or (
        tokens.follows(end, "of") and tokens.at(end + 1) and _is_month(tokens, end + 1)
    )
    if not is_date and int(written[:-2]) <= _LARGEST_IN_WORDS:
        return Reading(start, end, written, "small")
    is_duration = tokens.said[end - 1] == "second" and not is_date  # "a twenty second delay"
    if is_duration and not tokens.follows(end, "of", "century", "birthday", "floor"):
        return None
    return Reading(start, end, written, "ordinal")


def _read_code(tokens: Tokens, start: int, end: int) -> Reading | None:
    """Three or more digits, unless they are someone counting or exclaiming."""
    said: Said = tokens.said[start:end]
    digits, nearby = forms.digit_string(said), tokens.nearby(start)
    if not digits or len(digits) < 3:
        return None
    if nearby & cues.OF_CODES:
        return Reading(start, end, digits, "code")
    if said[0] in ("oh", "o") and (len(digits) < 5 or not int(digits)):
        return Reading(start, end, digits, "small") if int(digits) else None
    # "Three oh five" may be a time or a price, and "four four two" is said of a team.
    if len(digits) == 3 and nearby & (cues.OF_PRICES | cues.OF_SCORES | cues.OF_TIMES):
        return None
    is_counting = digits in "0123456789" or digits in "9876543210"
    return Reading(start, end, digits, "small" if is_counting else "code")
