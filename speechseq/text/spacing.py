"""What stands between two words."""

from collections.abc import Iterable

from speechseq.text import languages


def space_between(first: str, second: str, language: str) -> str:
    """Latin words keep their spaces in any language, and scripts that have none never get one."""
    if not (first and second) or " " not in languages.spaced((first[-2:], second[0])):
        return ""
    is_latin = (first[-1] + second[0]).isascii() and second[0].isalpha()
    return " " if is_latin or language not in languages.WITHOUT_SPACES else ""


def joined(words: Iterable[str], language: str) -> str:
    parts = [""]
    for word in filter(None, words):
        parts += [space_between(parts[-1], word, language), word]
    return "".join(parts)
