"""Lines and tables, as editors and spreadsheets save them."""

import csv
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from speechseq.errors import SpeechseqError, cause_of
from speechseq.files import STDIN

# Common Voice leaves quotation marks bare, even unpaired, and a spreadsheet quotes whole cells. One that
# would hold both a tab and a line break is two stray marks in different rows.
_TABBED_CELL = re.compile(r'(?: *"((?:[^"\t]|"")*|(?:[^"\n]|"")*)" *|([^\t\n]*))([\t\n])')
_HEADER_WITHIN = 20  # lines, which leaves room for a title


class Row(NamedTuple):
    line: int
    cells: dict[str, str]


def name_of(path: Path) -> str:
    return "standard input" if path == STDIN else str(path)


def problem(path: Path, line: int, cause: str) -> SpeechseqError:
    return SpeechseqError(f"{name_of(path)}, line {line}: {cause}")


def read_lines(path: Path) -> list[str]:
    """Only CR and LF end a line: `splitlines` would also cut at separators that sentences can hold."""
    try:
        text = (sys.stdin.buffer.read() if path == STDIN else path.read_bytes()).decode("utf-8-sig")
    except OSError as error:
        raise SpeechseqError(f"{name_of(path)}: {cause_of(error)}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise problem(path, line, "it is not UTF-8 text; save the file as UTF-8") from error
    if "\0" in text:
        raise problem(path, text.count("\n", 0, text.index("\0")) + 1, "it is not UTF-8 text: it holds a NUL")
    # Files that were joined keep each one's byte order mark.
    lines = re.split("\r*\n|\r", text.replace("\ufeff", ""))
    return lines if lines[-1] else lines[:-1]


def lines_beside(path: Path, others: Sequence[str], other_path: Path) -> list[str]:
    """One line for each of `others`. Either file may have more blank lines at its end."""
    lines = read_lines(path)
    for longer, shorter in (lines, others), (others, lines):
        if any(map(str.strip, longer[len(shorter) :])):
            counts = f"it has {len(lines)}, and {name_of(other_path)} has {len(others)}"
            raise problem(path, len(shorter) + 1, f"the line counts differ: {counts}")
    return (lines + [""] * len(others))[: len(others)]


def read_table(path: Path, names: Mapping[str, Sequence[str]], needed: Sequence[str], hint: str) -> list[Row]:
    """The rows under the first line that has one of the `needed` columns.

    A heading that `names` lists, in any case, is replaced by its key there; the first listed wins.
    """
    lines = read_lines(path)
    for top, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in "\t,;|":
            header = _renamed(next(_rows(path, [line], top, delimiter, strict=False))[1], names)
            if sum(map(bool, header)) > 1 and set(needed) & set(header):
                if twice := [name for name in header if name and header.count(name) > 1]:
                    raise problem(path, top + 1, f"two columns are named {twice[0]!r}")
                return list(_body(path, header, _rows(path, lines[top + 1 :], top + 1, delimiter), names))
    raise SpeechseqError(f"{name_of(path)}: no header was found; {hint}")


def _body(
    path: Path, header: list[str], rows: Iterator[tuple[int, list[str]]], names: Mapping[str, Sequence[str]]
) -> Iterator[Row]:
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise problem(
                path, line, f"it has {len(cells)} cells under {len(header)} headings; is a quote missing?"
            )
        if any(cells) and _renamed(cells, names) != header:
            padded = cells + [""] * len(header)
            yield Row(line, {name: cell for name, cell in zip(header, padded, strict=False) if name})


def _renamed(header: list[str], names: Mapping[str, Sequence[str]]) -> list[str]:
    result, folded = list(header), [re.sub(r"[\s_-]+", "_", name.casefold()) for name in header]
    for key, spellings in names.items():
        if found := [folded.index(spelling) for spelling in spellings if spelling in folded]:
            result = [f"{name}_" if name == key else name for name in result]
            result[found[0]] = key
    return result


def _rows(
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
