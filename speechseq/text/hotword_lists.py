"""Hotwords as people write them, in files and on the command line."""

import re
from collections.abc import Iterator
from pathlib import Path

from speechseq.decoding.spoken_forms import spoken_forms
from speechseq.errors import SpeechseqError, cause_of
from speechseq.settings import MOST_HOTWORDS, check_hotword

_LARGEST_FILE = 2_000_000
_LONGEST_LINE = 1000
_NUMBER = r"[-+\u2212]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?|nan|NaN|-?inf"
_TYPED = re.compile(rf"(?P<text>.*?):\s*(?P<weight>{_NUMBER})")
_LISTED = re.compile(rf"(?P<text>.*?)[:,;\t] *(?P<quote>\"?)(?P<weight>{_NUMBER})(?P=quote)")
# In "John 3:16" and "10,000" the digits belong to the text.
_ENDS_IN_FIGURE = re.compile(r"(?<![:,;\t.\d])\d+(?::\d\d|(?:,\d{3})+)$")
_HEADER = re.compile(r"[^,;\t]*[,;\t]\s*\"?(?:weight|boost|score)s?\"?|sep=?", re.IGNORECASE)
_COMMENT = re.compile(r"^\"?#.*|\s#\s.*")
_BULLET = re.compile(r"^[-*•]\s+")


def read_hotwords(files: list[Path], typed: list[str]) -> dict[str, float]:
    """Each text with its weight. Of the same text twice the last counts, and `typed` comes last."""
    entries = [entry for path in files for entry in _entries(path)]
    return dict(entries + [_checked(*_weighted(text.strip(), _TYPED)) for text in typed])


def _entries(path: Path) -> Iterator[tuple[str, float]]:
    count = 0
    for number, line in enumerate(_lines(path), 1):
        try:
            if "\ufffd" in line or "\0" in line:
                raise SpeechseqError("it is not UTF-8 text; save the file as UTF-8")
            if len(line) > _LONGEST_LINE:
                raise SpeechseqError(
                    f"it has more than {_LONGEST_LINE} characters; put one hotword on a line"
                )
            if re.fullmatch(rf"[,;\t]+(?:{_NUMBER})", line.rstrip()):
                raise SpeechseqError("it has a weight but no hotword")
            # A spreadsheet leaves separators for its empty cells.
            line = _BULLET.sub("", _COMMENT.sub("", line.strip()).strip(" \t,;"))
            if not line.strip('",;\t') or (not count and _HEADER.fullmatch(line)):
                continue
            if (count := count + 1) > MOST_HOTWORDS:
                raise SpeechseqError(f"there can be at most {MOST_HOTWORDS} hotwords")
            text, weight = _weighted(line, _LISTED)
            yield _checked(_unquoted(text), weight)
        except SpeechseqError as error:
            raise SpeechseqError(f"{path}, line {number}: {error}") from error


def _lines(path: Path) -> list[str]:
    try:
        with path.expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise SpeechseqError(f"the hotword file {path} cannot be read: {cause_of(error)}") from error
    if len(text) > _LARGEST_FILE:
        raise SpeechseqError(f"the hotword file {path} is larger than 2 MB")
    return text.split("\n")


def _weighted(entry: str, pattern: re.Pattern[str]) -> tuple[str, float]:
    if (match := pattern.fullmatch(entry)) and not _ENDS_IN_FIGURE.search(entry):
        return match["text"].strip(), float(match["weight"].replace(",", ".").replace("\u2212", "-"))
    return entry, 1.0


def _unquoted(text: str) -> str:
    if quoted := re.fullmatch(r'"((?:[^"]|"")*)"', text):
        return quoted[1].replace('""', '"')
    if text.startswith('"') and text.count('"') == 1:
        raise SpeechseqError(f"{text[:40]!r} has no closing quote")
    if re.search(r"[;\t]|,(?!\d{3})", text):
        raise SpeechseqError(
            f"{text[:40]!r} has a separator, and what follows is no weight; "
            "put one hotword on a line, then at most its weight, and double quotes around one with a comma"
        )
    return text


def _checked(text: str, weight: float) -> tuple[str, float]:
    text = " ".join(text.split())
    check_hotword(text, weight)
    spoken_forms(text)
    return text, weight
