"""Parallel lines, tables and JSON objects, as editors and spreadsheets save them."""

import csv
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from speechseq.errors import SpeechseqError
from speechseq.files import name_of, problem
from speechseq.text.markup import read_lines

# Common Voice leaves quotation marks bare, even unpaired, and a spreadsheet quotes whole cells. One that
# would hold both a tab and a line break is two stray marks in different rows.
_TABBED_CELL = re.compile(r'(?: *"((?:[^"\t]|"")*|(?:[^"\n]|"")*)" *|([^\t\n]*))([\t\n])')
_JSON_ITEM = re.compile(r"[^\s,]")
_HEADER_WITHIN = 20  # lines, which leaves room for a title
_MOST_COLUMNS = 500
_MOST_CELLS_PER_CHARACTER = 10  # short rows are filled up with empty cells


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


def lines_beside(path: Path, others: Sequence[str], other_path: Path) -> list[str]:
    """One line for each of `others`. Either file may have more blank lines at its end."""
    lines = read_lines(path)
    for longer, shorter in (lines, others), (others, lines):
        if any(map(str.strip, longer[len(shorter) :])):
            counts = f"it has {len(lines)}, and {name_of(other_path)} has {len(others)}"
            raise problem(path, len(shorter) + 1, f"the line counts differ: {counts}")
    return (lines + [""] * len(others))[: len(others)]


def fold_heading(name: str) -> str:
    """The same for `Start time`, `start_time` and `startTime`."""
    return re.sub(r"[\W_]+", "", name.casefold())


def parse_json_objects(path: Path, lines: list[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Those of JSON Lines or of an array, each with its line. Keys are folded, and nulls are left out."""
    is_array = "".join(lines).lstrip().startswith("[")
    for number, entry in (_array_items if is_array else _json_lines)(path, lines):
        if not isinstance(entry, dict):
            raise problem(path, number, f"each {'item' if is_array else 'line'} must be one JSON object")
        yield number, {fold_heading(key): value for key, value in entry.items() if value is not None}


def _json_lines(path: Path, lines: list[str]) -> Iterator[tuple[int, object]]:
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield number, json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = f"each line must be one JSON object, or the file one array ({_json_flaw(error)})"
            raise problem(path, number, cause) from error


def _array_items(path: Path, lines: list[str]) -> Iterator[tuple[int, object]]:
    text, decoder = "\n".join(lines), json.JSONDecoder()
    try:
        count = len(json.loads(text))
    except (ValueError, RecursionError) as error:
        cause = f"it is not one JSON array ({_json_flaw(error)})"
        raise problem(path, getattr(error, "lineno", 1), cause) from error
    # Once more, to learn where each item starts.
    number, start, end = 1, 0, text.index("[") + 1
    for _ in range(count):
        found = _JSON_ITEM.search(text, end)
        assert found
        number, start = number + text.count("\n", start, found.start()), found.start()
        item, end = decoder.raw_decode(text, start)
        yield number, item


def _json_flaw(error: Exception) -> str:
    return f"{error.msg}, at column {error.colno}" if isinstance(error, json.JSONDecodeError) else "too large"


def parse_table(
    path: Path, lines: list[str], names: Mapping[str, Sequence[str]], needed: Sequence[str], hint: str
) -> list[Row]:
    """The rows under the first line that has one of the `needed` columns.

    A heading that `names` lists, in any case, is replaced by its key there; the first listed wins.
    """
    for top, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in "\t,;|":
            typed = next(parse_rows(path, [line], top, delimiter, strict=False))[1]
            header = _renamed(typed[:_MOST_COLUMNS], names)
            if sum(map(bool, header)) > 1 and set(needed) & set(header):
                if any(typed[_MOST_COLUMNS:]):
                    raise problem(path, top + 1, f"a table can have at most {_MOST_COLUMNS} columns")
                if len(header) * len(lines) > _MOST_CELLS_PER_CHARACTER * sum(len(row) + 1 for row in lines):
                    raise problem(path, top + 1, "the rows have far fewer cells than this header")
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise problem(path, top + 1, f"two columns are named {twice[0]!r}")
                rows = parse_rows(path, lines[top + 1 :], top + 1, delimiter)
                return list(_body(path, header, rows, list(map(fold_heading, typed))))
    raise SpeechseqError(f"{name_of(path)}: no header was found; {hint}")


def _body(
    path: Path, header: list[str], rows: Iterator[tuple[int, list[str]]], typed: list[str]
) -> Iterator[Row]:
    """Tables that were joined repeat the header, which is `typed` once folded."""
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise problem(
                path, line, f"it has {len(cells)} cells under {len(header)} headings; is a quote missing?"
            )
        if any(cells) and list(map(fold_heading, cells)) != typed:
            padded = cells + [""] * len(header)
            yield Row(line, {name: cell for name, cell in zip(header, padded, strict=False) if name})


def _renamed(header: list[str], names: Mapping[str, Sequence[str]]) -> list[str]:
    result, folded = list(header), list(map(fold_heading, header))
    for key, spellings in names.items():
        if found := [folded.index(name) for name in map(fold_heading, spellings) if name in folded]:
            result = [f"{name}_" if name == key else name for name in result]
            result[found[0]] = key
    return result


def parse_rows(
    path: Path, lines: list[str], before: int, delimiter: str, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    if delimiter == "\t":
        yield from _tabbed_rows(lines, before)
        return
    ended = (line.strip(" ") + "\n" for line in lines)
    reader, start = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=strict), 1
    try:
        for cells in reader:
            yield before + start, [cell.strip() for cell in cells]
            start = reader.line_num + 1
    except csv.Error as error:
        raise problem(path, before + start, f"its quotes do not pair up ({error})") from error


def _tabbed_rows(lines: list[str], before: int) -> Iterator[tuple[int, list[str]]]:
    cells: list[str] = []
    for quoted, bare, end in map(
        re.Match.groups, _TABBED_CELL.finditer("".join(f"{line}\n" for line in lines))
    ):
        cells.append(bare if quoted is None else quoted.replace('""', '"'))
        if end == "\n":
            yield before + 1, [cell.strip() for cell in cells]
            before, cells = before + 1 + "".join(cells).count("\n"), []
