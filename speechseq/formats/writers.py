"""The output formats."""

import json
from collections.abc import Callable

from speechseq.defaults import OutputFormat
from speechseq.errors import SpeechseqError
from speechseq.formats.cues import Layout
from speechseq.formats.markdown import as_md
from speechseq.formats.subtitles import as_srt, as_vtt
from speechseq.results import Segment, TimedText
from speechseq.text.prose import label_of, on_one_line


def as_line(segment: Segment) -> str:
    return f"{label_of(segment.channel)}{on_one_line(segment.text)}\n"


def as_txt(transcript: TimedText) -> str:
    return "".join(map(as_line, transcript.segments))


def as_json(transcript: TimedText, **extra: str) -> str:
    return json.dumps(extra | transcript.to_dict(), ensure_ascii=False) + "\n"


def as_tsv(transcript: TimedText) -> str:
    columns = 4 if any(segment.channel for segment in transcript.segments) else 3
    rows: list[tuple[object, ...]] = [("start", "end", "text", "channel")]
    rows += [
        (round(1000 * s.start), round(1000 * s.end), _cell(s.text), s.channel) for s in transcript.segments
    ]
    return "".join("\t".join(map(str, row[:columns])) + "\n" for row in rows)


def _cell(text: str) -> str:
    """Spreadsheets run a formula, and read an opening quote on into the next rows."""
    text = on_one_line(text)
    if text.startswith('"'):
        return '"' + text.replace('"', '""') + '"'
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


WRITERS: dict[OutputFormat, Callable[[TimedText], str]] = {
    "txt": as_txt,
    "md": as_md,
    "json": as_json,
    "srt": as_srt,
    "vtt": as_vtt,
    "tsv": as_tsv,
}
_SUBTITLES = {"srt": as_srt, "vtt": as_vtt}


def written(transcript: TimedText, format: OutputFormat, layout: Layout) -> str:
    if format not in WRITERS:
        raise SpeechseqError(f"format must be one of {', '.join(WRITERS)}, not {format!r}")
    return _SUBTITLES[format](transcript, layout) if format in _SUBTITLES else WRITERS[format](transcript)
