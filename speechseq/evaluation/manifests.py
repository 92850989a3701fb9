"""The entries of a manifest, which is JSON or a table, under our names for their fields."""

import logging
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from speechseq.batch.naming import MEDIA_SUFFIXES
from speechseq.evaluation.text_files import fold_heading, parse_json_objects, parse_rows, parse_table
from speechseq.files import problem
from speechseq.results import Turn
from speechseq.text.markup import read_lines

Entry = Mapping[str, Any]

_TIMES = {
    "offset": ("offset",),
    "duration": ("duration",),
    "start": ("start", "begin", "onset"),
    "end": ("end", "stop"),
}
_UNITS = {"": ("", "s", "sec", "secs", "seconds"), "_ms": ("ms", "msec", "millis", "milliseconds")}
_FIELDS = {
    "audio": ("audio", "audio_filepath", "path", "file", "file_name", "filename", "audio_path", "audio_file"),
    "text": ("text", "sentence", "transcript", "transcription"),
    "translation": ("translation",),
    "turns": ("turns",),
    "speaker": ("speaker", "speaker_id", "client_id"),
} | {
    # As in "start", "Start time (s)" and "startMs".
    field + suffix: tuple(
        f"{word}_{time}_{unit}" for word in words for time in ("", "time") for unit in spellings
    )
    for field, words in _TIMES.items()
    for suffix, spellings in _UNITS.items()
}
_KEYS = {field: tuple(map(fold_heading, names)) for field, names in _FIELDS.items()}
_OTHER_UNIT = re.compile(r"(?:start|begin|end|stop|offset)(?:time)?(?:sample|frame|min|minute|timecode)s?")
_CLOCK = re.compile(r"(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:\.\d*)?)")
_log = logging.getLogger(__name__)


def read_manifest(path: Path) -> Iterator[tuple[int, Entry]]:
    """Each entry with its line's number. The content tells JSON from a table, as both are saved as .txt."""
    lines = read_lines(path)
    opening = "".join(lines).lstrip()
    is_json = re.match(r"\{|\[\s*[{\]]", opening) or path.suffix.lower() in (".json", ".jsonl")
    unread: set[str] = set()
    for line, given in parse_json_objects(path, lines) if is_json else _table(path, lines):
        for key in filter(_OTHER_UNIT.fullmatch, given.keys() - unread):
            unread.add(key)
            _log.warning("%s: %s is not read; give start and end in seconds", path, key)
        yield line, {field: given[n] for field, names in _KEYS.items() for n in names[::-1] if n in given}


def read_span(path: Path, line: int, entry: Entry) -> tuple[float | None, float | None]:
    """The offset and duration in seconds. A duration alone only describes the whole file."""
    offset, start, end = (_seconds(path, line, entry, field) for field in ("offset", "start", "end"))
    if None not in (offset, start) and offset != start:
        raise problem(path, line, "offset and start differ; keep one, and name the end of a part end")
    offset = start if offset is None else offset
    if end is None:
        return offset, None if offset is None else _seconds(path, line, entry, "duration")
    if offset is None:
        raise problem(path, line, "it has an end but no start")
    if end <= offset:
        raise problem(path, line, f"the end, {end:g} s, must come after the start, {offset:g} s")
    return offset, round(end - offset, 6)


def read_turns(path: Path, line: int, entry: Entry) -> tuple[Turn, ...]:
    """Each is [start, end, speaker, ...] or an object with those keys. A table's cell holds none."""
    turns = []
    for given in entry["turns"] if isinstance(entry.get("turns"), list) else ():
        match given:
            case [start, end, speaker, *_] | {"start": start, "end": end, "speaker": speaker}:
                start, end = (
                    _seconds(path, line, {"a turn's time": time}, "a turn's time") for time in (start, end)
                )
                if start is not None and end is not None and start <= end and isinstance(speaker, str | int):
                    turns.append(Turn(start, end, str(speaker)))
                    continue
        raise problem(path, line, f"a turn must be [start, end, speaker], in that order, not {given!r:.60}")
    return tuple(turns)


def _seconds(path: Path, line: int, entry: Entry, field: str) -> float | None:
    in_ms = entry.get(field, "") == ""
    if (value := entry.get(f"{field}_ms" if in_ms else field, "")) == "":
        return None
    typed = str(value).strip().replace(",", ".")
    if clock := _CLOCK.fullmatch(typed):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    if in_ms and re.fullmatch(r"\d{1,3}(?:,\d{3})+", str(value)):
        typed = typed.replace(".", "")
    try:
        if math.isfinite(number := float(typed if in_ms else typed.removesuffix("s"))) and 0 <= number < 1e9:
            return number / 1000 if in_ms else number
    except ValueError:
        pass
    unit = "milliseconds" if in_ms else "seconds"
    raise problem(path, line, f"{field} must be a number of {unit}, or a time such as 1:02.5, not {value!r}")


def _table(path: Path, lines: list[str]) -> Iterator[tuple[int, Entry]]:
    first = next((line for line in lines if line.strip(' \t,;|"')), "")
    for delimiter in "\t|;,":
        cells = [cell.strip(' "') for cell in first.split(delimiter)]
        if len(cells) > 1 and any(map(_names_audio, cells[:2])):
            yield from _headless_table(path, lines, delimiter)
            return
    hint = "a manifest is JSON, or a table with columns named path and sentence"
    for line, row in parse_table(path, lines, _FIELDS, ("audio",), hint):
        # Of two headings that fold alike, the one that was taken for a field comes last.
        names = sorted(row, key=_FIELDS.__contains__)
        yield line, {fold_heading(name): row[name] for name in names}


def _headless_table(path: Path, lines: list[str], delimiter: str) -> Iterator[tuple[int, Entry]]:
    """Two columns can only be the audio and its text."""
    for line, cells in parse_rows(path, lines, 0, delimiter):
        if any(cells[2:]):
            cause = "it has more cells than audio and text; add a header, such as path, start, end, sentence"
            raise problem(path, line, cause)
        if any(cells):
            is_reversed = not _names_audio(cells[0]) and any(map(_names_audio, cells))
            yield (
                line,
                dict(zip(("text", "audio") if is_reversed else ("audio", "text"), cells, strict=False)),
            )


def _names_audio(cell: str) -> bool:
    return cell.lower().endswith(tuple(MEDIA_SUFFIXES))
