"""How a recogniser of English may spell what a user typed: "C3PO" as "c three p o"."""

import itertools
import re
import unicodedata
from collections.abc import Sequence

from speechseq.errors import SpeechseqError

LONGEST_HOTWORD = 100
_MOST_FORMS = 16
_LONGEST_ACRONYM = 5
# Latin letters that are not a plain one with an accent, and marks that are typed for an apostrophe.
LIGATURES = {"æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "th", "þ": "th", "\u0131": "i"}
_PLAIN = str.maketrans(
    LIGATURES
    | {letter.upper(): plain.title() for letter, plain in LIGATURES.items()}
    | {"ß": "ss", "™": "", "®": "", "©": ""}
    | dict.fromkeys("\u2018\u2019\u02bb\u02bc\u00b4`", "'")
)
_SIGNS = {"&": "and", "+": "plus", "@": "at", "%": "percent", "#": "sharp", ".": "dot"}
MARKS = re.compile(r"[^\w'&+@%#]+")  # signs that are spoken are no marks
_PART = re.compile(
    r"[0-9]+(?:st|nd|rd|th)\b|[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)*"
    r"|[A-Z]+(?![a-z])(?:'[A-Za-z]+)*|[A-Z]?[a-z]+(?:'[A-Za-z]+)*|[&+@%#]|\.(?=[A-Za-z]{2})"
)
SMALL_NUMBERS = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
).split()
TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
_SCALES = {"hundred", "thousand", "million", "billion"}
_ORDINALS = {
    "one": "first",
    "two": "second",
    "three": "third",
    "five": "fifth",
    "eight": "eighth",
    "nine": "ninth",
    "twelve": "twelfth",
}


def folded(text: str) -> str:
    """Without case or accents."""
    return _without_accents(text).lower()


def spelling_of(text: str) -> str:
    """Folded, and with a space for each mark inside it: "Wi-Fi," is "wi fi"."""
    return " ".join(filter(None, (part.strip("'") for part in MARKS.split(folded(text)))))


def name_ordinal(cardinal: str) -> str:
    return _ORDINALS.get(cardinal, re.sub("y$", "ie", cardinal) + "th")


def continues_number(said: Sequence[str], following: Sequence[str]) -> bool:
    """Whether the number that ends some words goes on in the next, as "four" does in "point five"."""
    if not (said and following):
        return False
    last, first, digits = said[-1], following[0], {"oh", *SMALL_NUMBERS[:10]}
    numbers = {*SMALL_NUMBERS, *TENS}
    if last == "point":
        return first in digits and len(said) > 1 and said[-2] in numbers
    if last not in numbers | digits | _SCALES:
        return False
    if first == "point":
        return following[1:2] == [] or following[1] in numbers | digits
    if last in _SCALES:
        return first in numbers | _SCALES or (first == "and" and not numbers.isdisjoint(following[1:2]))
    if last in TENS:
        return first in _SCALES or first in SMALL_NUMBERS[1:10]
    is_dictated = len(said) > 1 and said[-2] in {*digits, "point"} and last in digits
    return first in _SCALES or (is_dictated and first in digits)


def spoken_forms(text: str) -> list[tuple[str, ...]]:
    """Each form has a spelling for every word of `text.split()`: one word, several, or none for a dash."""
    if len(text) > LONGEST_HOTWORD:
        raise SpeechseqError(
            f"a hotword can have {LONGEST_HOTWORD} characters, and {text[:20]!r}... has {len(text)}"
        )
    words = [_without_accents(word) for word in text.split()]
    if foreign := next((c for word in words for c in word if _is_foreign(c)), None):
        raise SpeechseqError(f"the hotword {text!r} has {foreign!r}; write it in Latin letters, as it sounds")
    forms = _combinations([_word_forms(word) for word in words])
    if not any(forms[0]):
        raise SpeechseqError(f"the hotword {text!r} has no letters or digits")
    return forms


def _without_accents(text: str) -> str:
    if text.isascii() and "`" not in text:
        return text
    parted = unicodedata.normalize("NFKD", text.translate(_PLAIN)).translate(_PLAIN)
    return "".join(c for c in parted if unicodedata.category(c) not in ("Mn", "Cf"))


def _is_foreign(character: str) -> bool:
    return not character.isprintable() or (character.isalnum() and not character.isascii())


def _word_forms(word: str) -> list[str]:
    """Where a hyphen or a capital parts a word, it may be heard as one word or as several."""
    if word.isalpha() and word[1:].islower() and not _is_acronym(word):
        return [word.lower()]
    said = _combinations([_part_forms(part) for part in _PART.findall(word)])
    forms = [form for parts in said for form in (" ".join(filter(None, parts)), "".join(parts))]
    return list(dict.fromkeys(forms))


def _part_forms(part: str) -> list[str]:
    if part in _SIGNS:
        return [_SIGNS[part], ""] if part == "." else [_SIGNS[part]]
    if part[0].isdigit():
        return _number_forms(part)
    letters, mark, ending = part.partition("'")
    if _is_acronym(letters):
        return [part.lower(), (" ".join(letters) + mark + ending).lower()]
    return [part.lower()]


def _is_acronym(letters: str) -> bool:
    return 1 < len(letters) <= _LONGEST_ACRONYM and (
        letters.isupper() or set(letters.lower()).isdisjoint("aeiouy")
    )


def _number_forms(written: str) -> list[str]:
    """As an amount, in pairs like a year, and digit by digit."""
    if written[-1].isalpha():
        *head, last = name_amount(int(written[:-2])).split()
        return [" ".join([*head, name_ordinal(last)])]
    if "." in written:
        parts = _combinations([_number_forms(part) for part in written.split(".")])
        return [" point ".join(said) for said in parts]
    digits = written.replace(",", "")
    singly = " ".join(SMALL_NUMBERS[int(digit)] for digit in digits)
    forms = [singly.replace("zero", "oh"), singly]
    if digits[0] != "0":
        forms = [
            name_amount(int(digits)),
            name_amount(int(digits), "and "),
            *(forms if len(digits) > 2 else ()),
        ]
        if len(digits) in (3, 4):
            hundreds, tail = divmod(int(digits), 100)
            ending = "oh " * (tail < 10) + name_amount(tail) if tail else "hundred"
            forms.insert(0, f"{name_amount(hundreds)} {ending}")
    return list(dict.fromkeys(forms))


def name_amount(number: int, link: str = "") -> str:
    for size, name in ((10**6, "million"), (1000, "thousand"), (100, "hundred")):
        if number >= size:
            count, rest = divmod(number, size)
            tail = f" {link * (rest < 100)}{name_amount(rest, link)}" if rest else ""
            return f"{name_amount(count, link)} {name}{tail}"
    if number < 20:
        return SMALL_NUMBERS[number]
    return TENS[number // 10 - 2] + (f" {SMALL_NUMBERS[number % 10]}" if number % 10 else "")


def _combinations(choices: list[list[str]]) -> list[tuple[str, ...]]:
    return list(itertools.islice(itertools.product(*choices), _MOST_FORMS))
