"""Removes the differences of writing that are not errors of hearing."""

import re
import unicodedata
import warnings
from collections.abc import Callable
from functools import cache
from typing import Literal

from speechseq.errors import SpeechseqError

# "whisper" is the published one for English, and "english" is that with its slips over punctuation mended.
Normalizer = Literal["english", "whisper", "basic", "none"]

# Whisper's rules know only the typewriter's apostrophe, and word processors type another.
TYPOGRAPHY = str.maketrans("\u2019\u02bc", "''", "\u00ad\u200b\u200e\u200f\u2060")
# Those rules take full stops out one by one, and leave a word "." where several stood together.
_ELLIPSIS = re.compile(r"[.\u2024\ufe52\uff0e]{2,}|[\u2024\u2025\u2026\ufe52]|\uff0e(?!\d)")
_ANNOTATION = re.compile(r"[<\[][^>\]]*[>\]]")
# The package's additions to Whisper's rules. The first would make "the cause" into "the because".
_NOT_WHISPERS = ("cause", "dunno", "kinda", "sorta")


def composed(text: str) -> str:
    """One spelling of each accent and space, which no model could tell from another."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def strip_annotations(text: str, gap: str = "") -> str:
    """Without what is in square or angle brackets, as in Whisper's rules."""
    end = max(map(text.rfind, ">]")) + 1
    return _ANNOTATION.sub(gap, text[:end]) + text[end:]


def _without_open_brackets(text: str) -> str:
    """The rules would search on from each to the text's end. A brace means as little to them."""
    closed, closer, rest = re.sub(r"[<\[]", "{", strip_annotations(text)).rpartition(")")
    return closed + closer + rest.replace("(", "{")


def normalised(text: str, normalizer: Normalizer) -> str:
    if normalizer == "none":
        return composed(text)
    plain = composed(text) if normalizer == "whisper" else composed(text).translate(TYPOGRAPHY)
    try:
        if normalizer != "english":
            return composed(_rules(normalizer)(_without_open_brackets(plain)))
        words = composed(_rules("whisper")(_without_open_brackets(_ELLIPSIS.sub(" ", plain)))).split()
        return " ".join(word for word in words if any(map(str.isalnum, word)))
    except (AssertionError, ValueError) as error:  # more digits than Python converts
        raise SpeechseqError(f"a number in {text[:30]!r}... is too long; try --normalizer basic") from error


@cache
def _rules(normalizer: Normalizer) -> Callable[[str], str]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*invalid escape sequence")  # in one of its docstrings
        from whisper_normalizer.basic import BasicTextNormalizer  # type: ignore[import-untyped]
        from whisper_normalizer.english import EnglishTextNormalizer  # type: ignore[import-untyped]

    rules: Callable[[str], str]
    if normalizer == "basic":
        rules = BasicTextNormalizer(preserve_marks=True)  # marks are the vowels of many scripts
    else:
        rules = english = EnglishTextNormalizer()
        for word in _NOT_WHISPERS:
            english.replacers.pop(rf"\b{word}\b", None)
    return rules
