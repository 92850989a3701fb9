"""Words apart from their punctuation, for models that write their own."""

import unicodedata
from collections.abc import Iterable

from speechseq.decoding.words import FrameWord

_SPOKEN_SIGNS = "%‰&#@"
_OPENING = "¿¡«„“([「『"


def is_mark(character: str) -> bool:
    is_punctuation = unicodedata.category(character).startswith("P") and character not in _SPOKEN_SIGNS
    return is_punctuation or character.isspace()


def bare(text: str) -> str:
    """Without the marks at its ends. Those inside belong to it, as in "don't" and "3.5"."""
    inner = text.strip("".join(filter(is_mark, text)))
    return f"-{inner}" if text.startswith("-") and inner[:1].isdigit() else inner


def plain(text: str) -> str:
    return bare(text).lower()


def plain_words(words: Iterable[FrameWord]) -> list[FrameWord]:
    return [word._replace(text=text) for word in words if (text := plain(word.text))]


def with_marks_attached(words: Iterable[FrameWord]) -> list[FrameWord]:
    """A mark that stands alone, as French sets them, is no word."""
    result: list[FrameWord] = []
    opening = ""
    for word in words:
        if bare(word.text):
            result.append(word._replace(text=opening + word.text))
            opening = ""
        elif word.text[:1] in _OPENING or not result:
            opening += f"{word.text} " if word.text == "«" else word.text * (word.text[:1] in _OPENING)
        else:
            result[-1] = result[-1]._replace(
                text=result[-1].text + " " * (word.text[0] not in ".,") + word.text
            )
    return result
