"""The ways that English says a number. Each reads all of its lower-case words, or gives None."""

# ruff: noqa: SIM905

from collections.abc import Sequence
from itertools import pairwise

from text_to_num import alpha2digit, text2num  # type: ignore[import-untyped, unused-ignore]

Said = Sequence[str]

DIGITS = {"oh": 0, "o": 0} | {
    word: value for value, word in enumerate("zero one two three four five six seven eight nine".split())
}
SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen".split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
CARDINALS = frozenset([*DIGITS, *_TEENS, *_TENS, *SCALES])
ORDINALS = frozenset(
    "first second third fourth fifth sixth seventh eighth ninth twelfth".split()
    + [f"{word}th" for word in (*_TEENS, *SCALES) if word != "twelve"]
    + [f"{word[:-1]}ieth" for word in _TENS]
)
DECADES = {f"{word[:-1]}ies": word for word in _TENS} | {"hundreds": "hundred"}
FRACTIONS = frozenset({"half", "halves", "quarter", "quarters"})


def is_number_word(word: str) -> bool:
    """Also "fives", "thirds" and "one's", which change what the words before them mean."""
    stems = {word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("'s")}
    is_stem = any(stem in CARDINALS or stem in ORDINALS for stem in stems)
    return word in DECADES or (is_stem and word not in ("seconds", "os"))


def cardinal(said: Said) -> int | None:
    if list(said) == ["zero"]:
        return 0
    # The library also finds values in "million thousand" and "zero five", which say none.
    large = [SCALES[word] for word in said if word in SCALES and word != "hundred"]
    if (
        not said
        or said[0] in SCALES
        or any(word != "and" and (word not in CARDINALS or DIGITS.get(word) == 0) for word in said)
        or any(first <= second for first, second in pairwise(large))
        or any(
            first in SCALES and first != "hundred" and second in SCALES for first, second in pairwise(said)
        )
    ):
        return None
    try:
        return int(text2num(" ".join(said), "en"))
    except ValueError:
        return None


def ordinal(said: Said) -> str | None:
    """Not "two hundredth", which may be a fraction."""
    if said[-1] not in ORDINALS or said[-1].removesuffix("th") in SCALES:
        return None
    if len(said) > 1 and cardinal([word for word in said[:-1] if word != "and"]) is None:
        return None
    written: str = alpha2digit(" ".join(said), "en", threshold=0)
    return written if written[:-2].isdigit() else None


def digit_string(said: Said) -> str | None:
    return "".join(str(DIGITS[word]) for word in said) if said and set(said) <= set(DIGITS) else None


def pair(said: Said) -> tuple[int, int] | None:
    """Two numbers side by side, as in a year or a time: "nineteen eighty four", "seven oh five"."""
    first, rest = cardinal(said[:1]), said[1:]
    if first is None:
        return None
    if len(rest) == 2 and DIGITS.get(rest[0]) == 0 and DIGITS.get(rest[1]):
        return first, DIGITS[rest[1]]
    second = cardinal(rest)
    return (first, second) if second and 10 <= second < 100 and cardinal(said) is None else None


def decade(said: Said) -> str | None:
    if len(said) != 2 or said[1] not in DECADES or not 13 <= (century := cardinal(said[:1]) or 0) <= 20:
        return None
    return f"{century}{cardinal([DECADES[said[1]]]) or 0:02}s"


def amount(said: Said) -> str | None:
    """A whole number or a decimal. Round millions keep their word: "2.5 million"."""
    if len(said) > 1 and SCALES.get(said[-1], 0) >= 10**6 and set(said[:-1]) & set(SCALES) <= {"hundred"}:
        count = amount(said[:-1])
        return count and f"{count} {said[-1]}"
    if "point" not in said:
        return None if (value := cardinal(said)) is None else f"{value:,}"
    whole, fraction = cardinal(said[: said.index("point")]), said[said.index("point") + 1 :]
    decimals = digit_string(fraction) or (None if set(fraction) & set(SCALES) else cardinal(fraction))
    return None if whole is None or decimals is None else f"{whole:,}.{decimals}"
