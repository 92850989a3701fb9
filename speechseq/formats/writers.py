"""The output formats."""

import json
from collections.abc import Callable
from itertools import groupby

from speechseq.defaults import DEFAULT_RECORDING_ID, OutputFormat
from speechseq.errors import SpeechseqError
from speechseq.formats.cues import Layout
from speechseq.formats.markdown import as_md
from speechseq.formats.rttm import as_rttm
from speechseq.formats.subtitles import as_srt, as_vtt
from speechseq.formats.voices import Voice, split_at_turns
from speechseq.languages import spaced
from speechseq.results import Segment, TimedText
from speechseq.text.prose import on_one_line


def as_line(segment: Segment) -> str:
    """A line for each speaker in it."""
    return "".join(f"{Voice.of(part).label}{_mark_overlap(part)}\n" for part in split_at_turns([segment]))


def _mark_overlap(segment: Segment) -> str:
    """Its text, where the words that were said under another voice stand in brackets, as in Markdown."""
    text, marked = on_one_line(segment.text), ""
    for is_overlap, run in groupby(segment.words, lambda word: word.overlap):
        # Looked up in the text, which may have been edited since.
        if (said := on_one_line(spaced(word.word for word in run))) and said in text:
            before, _, text = text.partition(said)
            marked += before + (f"[overlap: {said}]" if is_overlap else said)
    return marked + text


def as_txt(transcript: TimedText) -> str:
    return "".join(map(as_line, transcript.segments))


def as_json(transcript: TimedText, **extra: str) -> str:
    return json.dumps(extra | transcript.to_dict(), ensure_ascii=False) + "\n"


def as_tsv(transcript: TimedText) -> str:
    segments = list(split_at_turns(transcript.segments))
    columns: dict[str, list[object]] = {
        "start": [round(1000 * segment.start) for segment in segments],
        "end": [round(1000 * segment.end) for segment in segments],
        "text": [_cell(segment.text) for segment in segments],
    }
    if any(segment.channel for segment in segments):
        columns["channel"] = [segment.channel or "" for segment in segments]
    if any(segment.speaker for segment in segments):
        columns["speaker"] = [_cell(segment.speaker or "") for segment in segments]
    rows = [tuple(columns), *zip(*columns.values(), strict=True)]
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def _cell(text: str) -> str:
    """Spreadsheets run a formula, and read an opening quote on into the next rows."""
    text = on_one_line(text)
    if text.startswith('"'):
        return '"' + text.replace('"', '""') + '"'
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


# The formats that every transcript has. rttm needs speakers.
WRITERS: dict[OutputFormat, Callable[[TimedText], str]] = {
    "txt": as_txt,
    "md": as_md,
    "json": as_json,
    "srt": as_srt,
    "vtt": as_vtt,
    "tsv": as_tsv,
}
_SUBTITLES = {"srt": as_srt, "vtt": as_vtt}


def written(
    transcript: TimedText, format: OutputFormat, layout: Layout, recording_id: str = DEFAULT_RECORDING_ID
) -> str:
    if format == "rttm":
        return as_rttm(transcript, recording_id)
    if format not in WRITERS:
        raise SpeechseqError(f"format must be one of {', '.join(WRITERS)} or rttm, not {format!r}")
    return _SUBTITLES[format](transcript, layout) if format in _SUBTITLES else WRITERS[format](transcript)
