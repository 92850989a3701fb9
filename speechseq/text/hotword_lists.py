"""Hotwords as people write them, in files and on the command line."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from math import isclose
from pathlib import Path

from speechseq.decoding.spoken_forms import spoken_forms
from speechseq.errors import SpeechseqError
from speechseq.settings import MOST_HOTWORDS, check_hotword
from speechseq.text.hotword_tables import Header, find_header
from speechseq.text.markup import LOST_LETTER, read_lines

_LARGEST_FILE_MEGABYTES = 2
_LONGEST_LINE = 1000
_NUMBER = r"[-+\u2212]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?|nan|NaN|-?inf"
# In "Psalm 23:4" and "10,000" the digits belong to the text.
_FIGURE = r"(?:(?<!\S)\d++:\d++|(?<![:,;\t.\d])\d++(?::\d\d|(?:,\d{3})+))(?!\.?\d)"
_TEXT = rf"(?P<text>(?>{_FIGURE}|.)*?)"
_TYPED = re.compile(rf"{_TEXT}:\s*+(?P<weight>{_NUMBER})")
_LISTED = re.compile(rf"{_TEXT}[:,;\t=|^] *+(?P<quote>\"?)(?P<weight>{_NUMBER})(?P=quote)")
# Quotes shield a "#", and so does a number after it, as in "Symphony #5".
_COMMENT = re.compile(
    r'^\s*(?:"?#(?![,;\t][A-Z])|//|sep=.?$).*|(?P<quoted>^"(?:[^"]|"")*")|\s(?P<comment>#[^\d].*|//.*)'
)
_BULLET = re.compile(r"(?:[-*+>\u2013\u2014]\s+|[•◦▪‣·●]\s*)?(?:\[[ xX]?\]\s+)?")
_WORD = r"(?=[^\W\d]|[\"*`“])"
_NUMBERED = re.compile(rf"\(?(\d{{1,5}})(?:[.)]\s+|(?P<tight>[.:]){_WORD}|(?:[):]| [-\u2013] )\s*{_WORD})")
_COUNTED = re.compile(r"(\d{1,5})([\s,;]++)(?=\D)")
_FEWEST_COUNTED = 5  # lines. Names count up too, as from "1 Kings" to "4 Kings"
_EMPHASISED = re.compile(r"(\*{1,2}|`|')([^*`]+)\1|[“\u2018«](.+)[”\u2019»]")
_NO_ENTRY = re.compile(r'[\s",;=_`-]*')  # empty cells, or a rule
# What may be a hotword, and more likely is one with something after it.
_LIKE_A_WEIGHT = r"(?<!\S)\d+:(?:10|\d)$"
_DOUBTS = {
    _LIKE_A_WEIGHT: "put a space before a weight that follows a number",
    r"\D\s[x*]?(?:10|\d)(?:\.\d+)?$": "a weight goes after a colon",
    r"\s[(\[].*[)\]]$|\s[-\u2013\u2014/]\s|[=|]|->": "a weight follows a colon, and a remark ' # '",
    r":$|^\[.*\]$": "a heading starts with #",
}
_log = logging.getLogger(__name__)

_Line = tuple[int, str]  # with its number


def read_hotwords(files: list[Path], typed: list[str]) -> dict[str, float]:
    """Each text with its weight. Of the same text twice the last counts, and `typed` comes last."""
    entries = [entry for path in files for entry in _entries(path)]
    for text in filter(re.compile(_LIKE_A_WEIGHT).search, typed):
        _log.warning("all of %r is taken for the hotword; if it is not, %s", text, _DOUBTS[_LIKE_A_WEIGHT])
    return dict(entries + [_checked(*_weighted(text.strip(), _TYPED)) for text in typed])


def _entries(path: Path) -> list[tuple[str, float]]:
    lines = list(_filled_lines(path))
    header = find_header([line for _, line in lines])
    entries: list[tuple[str, float]] = []
    doubts = []
    for number, line in _without_numbering(path, _rows(path, lines, header) if header else lines):
        with _naming(path, number):
            if len(entries) == MOST_HOTWORDS:
                raise SpeechseqError(f"there can be at most {MOST_HOTWORDS} hotwords")
            text, weight = _weighted(line, _LISTED)
            if header and _unquoted(text) == "Total" and isclose(weight, sum(w for _, w in entries)):
                continue
            entries.append(_checked(_unquoted(text), weight))
        if text == line and not text.startswith('"'):
            doubts += [(number, text, cure) for form, cure in _DOUBTS.items() if re.search(form, text)][:1]
    if doubts:
        more = f" (and {len(doubts) - 1} more like it)" * (len(doubts) > 1)
        message = "%s, line %d: all of %r is taken for the hotword%s; quote it if that is meant, or else %s"
        _log.warning(message, path, *doubts[0][:2], more, doubts[0][2])
    if not entries:
        _log.warning("%s holds no hotwords", path)
    return entries


def _rows(path: Path, lines: list[_Line], header: Header) -> list[_Line]:
    top, rows = lines[header.place][0], []
    if header.place:
        _log.warning("%s: what stands above the header on line %d is left out", path, top)
    if header.cells == ["Word"]:
        _log.warning("%s, line %d: 'Word' is taken for a header; if it is not, write Word:1", path, top)
    for number, line in lines[header.place + 1 :]:
        with _naming(path, number):
            if row := header.rewrite(line):
                rows.append((number, row))
    return rows


@contextmanager
def _naming(path: Path, number: int) -> Iterator[None]:
    try:
        yield
    except SpeechseqError as error:
        raise SpeechseqError(f"{path}, line {number}: {error}") from error


def _filled_lines(path: Path) -> Iterator[_Line]:
    """Each with its number, and without its comment."""
    for number, line in enumerate(read_lines(path.expanduser(), _LARGEST_FILE_MEGABYTES), 1):
        if not line:
            continue
        with _naming(path, number):
            if "\ufffd" in line:
                raise SpeechseqError(LOST_LETTER)
            if len(line) > _LONGEST_LINE:
                raise SpeechseqError(
                    f"it has more than {_LONGEST_LINE} characters; put one hotword on a line"
                )
            if re.fullmatch(rf"[,;\t]+(?:{_NUMBER})", line.rstrip()):
                raise SpeechseqError("it has a weight but no hotword")
        for found in _COMMENT.finditer(line := line.strip(" \xa0")):
            if re.match(r"#\w+ +\w", found["comment"] or ""):  # as in "the #MeToo movement"
                message = "%s, line %d: %r is taken for a comment; if it is not, quote the hotword"
                _log.warning(message, path, number, found["comment"])
        if not _NO_ENTRY.fullmatch(line := _COMMENT.sub(r"\g<quoted>", line)):
            yield number, line


def _without_numbering(path: Path, lines: list[_Line]) -> list[_Line]:
    """A number as in "3 Doors Down" or "3.js" is part of the hotword, unless the lines count up."""
    # A spreadsheet leaves separators for its empty cells.
    texts = [_BULLET.sub("", line.strip().strip(" \t,;"), count=1) for _, line in lines]
    counted = [*filter(None, map(_COUNTED.match, texts))]
    if len(texts) > 1 and any(
        [int(found[1]) for found in counted] == [*range(n, n + len(texts))] for n in (0, 1)
    ):
        if len(texts) >= _FEWEST_COUNTED or all(found[2].strip(" ") for found in counted):
            return [
                (number, found.string[found.end() :])
                for (number, _), found in zip(lines, counted, strict=True)
            ]
        _log.warning("%s: its numbers are taken for part of the hotwords; numbering needs a full stop", path)
    marks = [*map(_NUMBERED.match, texts)]
    # Lines that count up have the same difference between their number and their place.
    offsets = [None, *(mark and int(mark[1]) - place for place, mark in enumerate(marks)), None]
    for place, mark in enumerate(marks):
        if mark and (not mark["tight"] or offsets[place + 1] in (offsets[place], offsets[place + 2])):
            texts[place] = texts[place][mark.end() :]
    return [(number, text) for (number, _), text in zip(lines, texts, strict=True)]


def _weighted(entry: str, pattern: re.Pattern[str]) -> tuple[str, float]:
    if match := pattern.fullmatch(entry):
        return match["text"].strip(), _as_weight(match["weight"])
    return entry, 1.0


def _as_weight(typed: str) -> float:
    return float(typed.replace(",", ".").replace("\u2212", "-"))


def _unquoted(text: str) -> str:
    if quoted := re.fullmatch(r'"((?:[^"]|"")*)"', text):
        return quoted[1].replace('""', '"')
    if emphasised := _EMPHASISED.fullmatch(text):
        return emphasised[2] or emphasised[3]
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
