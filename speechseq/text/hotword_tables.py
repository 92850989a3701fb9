"""The header of a list of hotwords, and the columns under it."""

import csv
import re
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from speechseq.errors import SpeechseqError

_WEIGHT = "(?:weight|boost|score)s?"
_WEIGHT_HEADING = re.compile(_WEIGHT, re.IGNORECASE)
_TEXT_HEADING = re.compile(
    r'"?(?:(?:full|first|last|product|company|custom|my) )?'
    r"(?:(?:hot|key)[ _-]?words?|names?|words?|terms?|phrases?|entry|entries|text|vocabulary|glossary)"
    rf'(?:[ :]+{_WEIGHT})?:?"?',
    re.IGNORECASE,
)
_HEADER_WITHIN = 5  # lines, which leaves room for a title


class Header(NamedTuple):
    place: int  # among the lines
    cells: list[str]
    delimiter: str

    def rewrite(self, line: str) -> str:
        """A row as a plain list has it. Tables that were joined repeat the header, which gives no text."""
        if (cells := _cells(line, self.delimiter)) == self.cells:
            return ""
        weights = [name for name in self.cells if _WEIGHT_HEADING.fullmatch(name)][:1]
        names = [name for name in self.cells if name and name not in weights]
        if len(texts := [name for name in names if _TEXT_HEADING.fullmatch(name)] or names) != 1:
            raise SpeechseqError("it is not clear which column has the hotwords; keep one")
        if [*filter(None, self.cells)] == texts + weights:
            return line
        if any(cells[len(self.cells) :]):
            raise SpeechseqError("it has more cells than the header; quote one that holds a comma")
        row = dict(zip(self.cells, cells + [""] * len(self.cells), strict=False))
        text = row[texts[0]].replace('"', '""')
        return f'"{text}"\t{row[weights[0]] if weights else ""}' if text else ""


def find_header(lines: Sequence[str]) -> Header | None:
    """One of a single cell counts only on the first line."""
    for (place, line), delimiter in product(enumerate(lines[:_HEADER_WITHIN]), "\t;,"):
        names = [*filter(None, cells := _cells(line, delimiter))]
        has_heading = any(_TEXT_HEADING.fullmatch(name) for name in names)
        has_weight = any(_WEIGHT_HEADING.fullmatch(name) for name in names)
        is_header = has_weight or (has_heading and not place)
        if len(names) > 1 and is_header and not any(re.match(r"[-+.]?\d", name) for name in names):
            return Header(place, cells, delimiter)
    if lines and _TEXT_HEADING.fullmatch(heading := lines[0].strip(" \t,;")):
        return Header(0, [heading], "\t")
    return None


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
