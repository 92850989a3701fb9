"""Reads people's ratings from a table."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from speechseq.errors import SpeechseqError
from speechseq.evaluation.scores.normalising import composed
from speechseq.evaluation.text_files import Row, fold_heading, parse_table
from speechseq.files import problem
from speechseq.text.markup import read_lines

_KEYS = {
    "line": (
        "line",
        "line_number",
        "line_no",
        "line_id",
        "segment",
        "segment_id",
        "item",
        "item_id",
        "sentence_id",
        "id",
    ),
    "system": ("system",),
    "rater": ("rater", "rater_id", "annotator", "judge"),
}
_SCALES = ("adequacy", "fluency", "rating", "score")
_NOT_RATED = ("", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none")
_NUMBER = re.compile(r"[-+]?(\d{1,15}([.,]\d*)?|[.,]\d+)(e[-+]?\d\d?)?", re.IGNORECASE)
# Headings of what a spreadsheet works out from the ratings, and of what only tells the rows apart.
_SUMMARY = re.compile(
    r"\b(?:average|avg|mean|median|total|sum|sd|std|stdev|stddev|deviation|variance|diff|difference|count)\b"
)
_LABEL = re.compile(r"\b(?:id|idx|index|row|unnamed|no|nr|num|number)(?: \d+)?$|^$")
# These might be raters or scales after all, so leaving them out is worth a warning.
_ASIDE = re.compile(
    r"(?:.* )?(?:timestamp|seconds|duration|date|year|age|batch)|time(?: .*)?|length|words|order|sentence"
)
_FEWEST_ROWS = 6  # for a pattern in a column to be more than chance
_log = logging.getLogger(__name__)


class Item(NamedTuple):
    system: int
    line: int | None  # from 0; None for the system as a whole


# By rater.
Ratings = dict[str, dict[Item, float]]


def read_ratings(path: Path, systems: Sequence[Path], lines: int) -> dict[str, Ratings]:
    """By scale. The table has a `rater` column and one for each scale, or else one for each rater."""
    hint = "it needs a column named line or system, and columns of ratings"
    rows = parse_table(path, read_lines(path), _KEYS, ("line", "system"), hint)
    rows = [row for row in rows if not _is_summary(row)]
    columns = _rated_columns(path, rows)
    scales: dict[str, Ratings] = defaultdict(lambda: defaultdict(dict))
    spellings: dict[str, str] = {}
    for row in rows:
        for column in columns:
            if (value := _rating(path, row, column)) is None:
                continue
            scale, rater = _scale_and_rater(row, column)
            if not rater:
                raise problem(path, row.line, "the rater is not named")
            rater = spellings.setdefault(composed(rater).casefold(), composed(rater))
            item = Item(_system(path, row, systems), _line(path, row, lines))
            if scales[scale][rater].setdefault(item, value) != value:
                hint = "" if "rater" in row.cells else "; is the rater column missing?"
                raise problem(path, row.line, f"{rater} has given this another {scale} already{hint}")
    if not scales:
        raise SpeechseqError(f"{path}: it holds no ratings")
    return scales


def _words_of(heading: str) -> str:
    """`docID` and `Doc id (new)` give "doc id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"(?<=.)[(\[].*", "", heading))
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))


def _named_scale(column: str) -> str | None:
    """`Fluency (1-5)` names a scale alone, and `Fluency (Ann)` a rater too."""
    name = fold_heading(re.sub(r"[(\[]?\d+ ?(?:[-\u2013]|to) ?\d+[)\]]?$", "", column))
    return name if name in _SCALES else None


def _scale_and_rater(row: Row, column: str) -> tuple[str, str]:
    if (scale := _named_scale(column)) or "rater" in row.cells:
        return scale or column, row.cells.get("rater", "rater")
    return next((scale for scale in ("adequacy", "fluency") if scale in column.casefold()), "rating"), column


def _is_summary(row: Row) -> bool:
    """A row of averages under the table, or among the raters."""
    return any(_SUMMARY.fullmatch(_words_of(row.cells.get(key, ""))) for key in _KEYS)


def _rated_columns(path: Path, rows: Sequence[Row]) -> list[str]:
    headings = [name for name in (rows[0].cells if rows else ()) if name not in _KEYS]
    numbers = {
        name: [_number(row.cells[name]) for row in rows]
        for name in headings
        if any(_number(row.cells[name]) is not None for row in rows)
    }
    numbers = {name: column for name, column in numbers.items() if not _LABEL.search(_words_of(name))}
    # Where the only column is an average, that is the rating.
    numbers = {n: c for n, c in numbers.items() if not _SUMMARY.search(_words_of(n))} or numbers
    for name, extreme in (("min", min), ("minimum", min), ("max", max), ("maximum", max)):
        found = next((heading for heading in numbers if _words_of(heading) == name), None)
        if found and _follows_from_others(numbers, found, extreme):  # or else Max is a rater
            del numbers[found]
    chosen = [name for name in headings if _named_scale(name)]
    chosen = chosen or [name for name in numbers if not _ASIDE.fullmatch(_words_of(name))]
    for name, column in numbers.items():
        if name not in chosen:
            _log.warning("%s: the column %r is not read as ratings", path, name)
        elif len(rows) >= _FEWEST_ROWS and column == list(range(1, len(rows) + 1)):
            _log.warning(
                "%s: the column %r is read as ratings, but counts the rows; if so, name it ID", path, name
            )
        elif len(numbers) > 2 and any(_follows_from_others(numbers, name, rule) for rule in (fmean, sum)):
            message = "%s: the column %r is read as ratings, but sums up the others; if so, name it Average"
            _log.warning(message, path, name)
    return chosen


def _follows_from_others(
    numbers: Mapping[str, Sequence[float | None]], name: str, rule: Callable[[list[float]], float]
) -> bool:
    """In every row, and not merely because all agree."""
    others = zip(*(column for other, column in numbers.items() if other != name), strict=True)
    differ = False
    for value, cells in zip(numbers[name], others, strict=False):
        if value is not None and (given := [cell for cell in cells if cell is not None]):
            if abs(value - rule(given)) >= 0.051:
                return False
            differ |= len(set(given)) > 1
    return differ


def _number(cell: str) -> float | None:
    cell = cell.replace("\u2212", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def _rating(path: Path, row: Row, column: str) -> float | None:
    if (cell := row.cells[column]).casefold() in _NOT_RATED:
        return None
    if (value := _number(cell)) is None:
        raise problem(path, row.line, f"{column} is {cell!r}, which is not a number")
    return value


def _line(path: Path, row: Row, lines: int) -> int | None:
    if (cell := row.cells.get("line")) is None:
        return None
    whole = re.fullmatch(r"(\d{1,9})(?:[.,]0{1,2})?", cell)
    if not whole or not 1 <= int(whole[1]) <= lines:
        raise problem(path, row.line, f"the line rated must be a number from 1 to {lines}, not {cell!r}")
    return int(whole[1]) - 1


def _system(path: Path, row: Row, systems: Sequence[Path]) -> int:
    """Named by its file, or by a part of that name between dots."""
    if (name := row.cells.get("system")) is None:
        return 0
    found = [index for index, file in enumerate(systems) if name in (str(file), file.name, file.stem)] or [
        index for index, file in enumerate(systems) if f".{name.casefold()}." in f".{file.name.casefold()}."
    ]
    if len(found) != 1:
        how_many = "several" if found else "none"
        raise problem(path, row.line, f"the system {name!r} names {how_many} of HYP and the --compare files")
    return found[0]
