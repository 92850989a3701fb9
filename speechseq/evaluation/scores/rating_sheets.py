"""Reads people's ratings from a table."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from speechseq.errors import SpeechseqError
from speechseq.evaluation.scores.normalising import composed
from speechseq.evaluation.text_files import Row, parse_table, problem, read_lines

_KEYS = {
    "line": ("line", "segment", "segment_id", "item", "item_id", "sentence_id", "id"),
    "system": ("system",),
    "rater": ("rater", "rater_id", "annotator", "judge"),
}
_SCALES = ("adequacy", "fluency", "rating", "score")
_NOT_RATED = ("", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none")
_NUMBER = re.compile(r"[-+]?(\d{1,15}([.,]\d*)?|[.,]\d+)(e[-+]?\d\d?)?", re.IGNORECASE)


class Item(NamedTuple):
    system: int
    line: int | None  # from 0; None for the system as a whole


# By rater.
Ratings = dict[str, dict[Item, float]]


def read_ratings(path: Path, systems: Sequence[Path], lines: int) -> dict[str, Ratings]:
    """By scale. The table has a `rater` column and one for each scale, or else one for each rater."""
    hint = "it needs a column named line or system, and columns of ratings"
    rows = parse_table(
        path, read_lines(path), _KEYS | {scale: (scale,) for scale in _SCALES}, ("line", "system"), hint
    )
    others = [name for name in (rows[0].cells if rows else ()) if name not in _KEYS]
    named = [name for name in others if name in _SCALES]
    columns = named or [name for name in others if any(_NUMBER.fullmatch(row.cells[name]) for row in rows)]
    scales: dict[str, Ratings] = defaultdict(lambda: defaultdict(dict))
    spellings: dict[str, str] = {}
    for row in rows:
        for column in columns:
            if (value := _rating(path, row, column)) is None:
                continue
            is_scale = bool(named) or "rater" in row.cells
            scale, rater = (column, row.cells.get("rater", "rater")) if is_scale else ("rating", column)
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


def _rating(path: Path, row: Row, column: str) -> float | None:
    cell = row.cells[column].replace("\u2212", "-")
    if cell.casefold() in _NOT_RATED:
        return None
    if not _NUMBER.fullmatch(cell):
        raise problem(path, row.line, f"{column} is {cell!r}, which is not a number")
    return float(cell.replace(",", "."))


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
