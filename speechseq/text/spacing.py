"""What stands between two words."""

from collections.abc import Iterable

from speechseq.text.languages import WITHOUT_SPACES


def space_between(first: str, second: str, language: str) -> str:
    """Latin words keep their spaces even in a language that has none."""
    is_latin = (first[-1:] + second[:1]).isascii() and second[:1].isalpha()
    return " " if first and second and (is_latin or language not in WITHOUT_SPACES) else ""


def joined(words: Iterable[str], language: str) -> str:
    parts = [""]
    for word in filter(None, words):
        parts += [space_between(parts[-1], word, language), word]
    return "".join(parts)
