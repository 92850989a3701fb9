"""The ways that English says a number. Each reads all of its lower-case words, or gives None."""

import re
from collections.abc import Sequence

from speechseq.decoding.spoken_forms import SMALL_NUMBERS, TENS, name_ordinal

Said = Sequence[str]

DIGITS = {"oh": 0, "o": 0} | {word: value for value, word in enumerate(SMALL_NUMBERS[:10])}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_VALUES = {word: value for value, word in enumerate(SMALL_NUMBERS) if value}
_VALUES |= {word: 10 * value for value, word in enumerate(TENS, 2)}
CARDINALS = frozenset([*DIGITS, *_VALUES, *SCALES])
ORDINALS = {name_ordinal(word): word for word in (*_VALUES, *SCALES)}
DECADES = {f"{word[:-1]}ies": _VALUES[word] for word in TENS} | {"hundreds": 0}
FRACTIONS = frozenset({"half", "halves", "quarter", "quarters"})
REPEATS = {"double": 2, "triple": 3, "treble": 3}
FIGURE = re.compile(r"[-$€£]?\d[\d,.:]*(?:%|st|nd|rd|th|s)?")
# These change what the words before them mean.
_INFLECTED = {word + ending for word in (*CARDINALS, *ORDINALS) for ending in ("s", "es", "'s")}
_NUMBER_WORDS = (CARDINALS | {*ORDINALS, *DECADES} | _INFLECTED) - {"seconds", "os", "oes"}


def is_number(word: str) -> bool:
    """Also "fives", "25%" and "five-year-old", which may end a number that began before them."""
    return word.partition("-")[0] in _NUMBER_WORDS or bool(FIGURE.fullmatch(word))


def cardinal(said: Said) -> int | None:
    if len(said) == 1:
        return 0 if said[0] == "zero" else _VALUES.get(said[0])
    scales = [at for at, word in enumerate(said) if word in SCALES]
    if not scales:
        is_compound = len(said) == 2 and said[0] in TENS and DIGITS.get(said[1])
        return _VALUES[said[0]] + DIGITS[said[1]] if is_compound else None
    at = max(scales, key=lambda at: SCALES[said[at]])
    scale, count, rest = SCALES[said[at]], cardinal(said[:at]), said[at + 1 :]
    remainder = (cardinal(rest[rest[0] == "and" :]) or scale) if rest else 0
    return count * scale + remainder if count and count < min(scale, 1000) and remainder < scale else None


def spell_article(said: Said) -> Said:
    return ["one", *said[1:]] if said[0] in ("a", "an") else said


def ordinal(said: Said) -> str | None:
    """Not "two hundredth", which may be a fraction."""
    last = ORDINALS.get(said[-1])
    if not last or last in SCALES or not (value := cardinal([*said[:-1], last])) or value > 999:
        return None
    return f"{value}{said[-1][-2:]}"


def amount(said: Said) -> str | None:
    """A whole number or a decimal. Round millions keep their word: "2.5 million"."""
    if len(said) > 1 and SCALES.get(said[-1], 0) >= 10**6 and SCALES.keys() & said[:-1] <= {"hundred"}:
        count = amount(said[:-1])
        return count and f"{count} {said[-1]}"
    if "point" not in said:
        return None if (value := cardinal(said)) is None else f"{value:,}"
    whole, fraction = cardinal(said[: said.index("point")]), said[said.index("point") + 1 :]
    decimals = digit_string(fraction) or (None if SCALES.keys() & fraction else cardinal(fraction))
    return None if whole is None or decimals is None else f"{whole:,}.{decimals}"


def pair(said: Said) -> tuple[int, int] | None:
    """Two numbers side by side, as in a year or a time: "nineteen eighty four", "seven oh five"."""
    first, rest = cardinal(said[:1]), said[1:]
    if not first:
        return None
    if len(rest) == 2 and DIGITS.get(rest[0]) == 0 and DIGITS.get(rest[1]):
        return first, DIGITS[rest[1]]
    second = cardinal(rest)
    return (first, second) if second and 10 <= second < 100 else None


def decade(said: Said) -> str | None:
    if len(said) != 2 or said[1] not in DECADES or not 13 <= (century := cardinal(said[:1]) or 0) <= 20:
        return None
    return f"{century}{DECADES[said[1]]:02}s"


def digit_string(said: Said) -> str | None:
    """One by one, or as in "double five". A model may have written some as figures."""
    digits, times = "", 1
    for word in said:
        if word in REPEATS and times == 1:
            times = REPEATS[word]
        elif word in DIGITS or (len(word) == 1 and word.isdecimal()):
            digits, times = digits + str(DIGITS.get(word, word)) * times, 1
        else:
            return None
    return digits if digits and times == 1 else None


def grouped_digits(said: Said) -> str | None:
    """As a phone number may be read: "eight hundred five five five twelve thirty four"."""
    digits, at = "", 0
    while at < len(said):
        two = said[at : at + 2]
        if len(two) == 2 and (value := digit_string(two) if two[0] in REPEATS else cardinal(two)):
            digits, at = f"{digits}{value}", at + 2
        elif value := digit_string(two[:1]) or cardinal(two[:1]):
            digits, at = f"{digits}{value}", at + 1
        else:
            return None
    return digits


def label(said: Said) -> str | None:
    """A number in a name or an address, however it is said."""
    if all(word.isdecimal() for word in said):
        return "".join(said)
    return str(value) if (value := cardinal(said)) else grouped_digits(said)


def ip_address(said: Said) -> str | None:
    parts = [label(part.split()) for part in re.split(" dot | point ", " ".join(said))]
    octets = [part for part in parts if part and len(part) <= 3 and int(part) <= 255]
    return ".".join(octets) if len(parts) == len(octets) == 4 else None
