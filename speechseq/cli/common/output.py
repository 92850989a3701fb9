"""The options that say how transcripts are written, for `transcribe` and `align`."""

from pathlib import Path
from typing import Annotated, get_args

from typer import Option

from speechseq.defaults import FormatChoice, OutputFormat
from speechseq.errors import SpeechseqError

Format = Annotated[
    FormatChoice, Option("-f", "--format", help="json has word times; rttm needs speakers; all needs -o.")
]
Folder = Annotated[
    Path | None,
    Option("-o", "--output", metavar="DIR", help="Write DIR/<stem>.<format> instead of printing."),
]
LineWidth = Annotated[int, Option(metavar="N", help="Characters in a line of a subtitle.")]
LineCount = Annotated[int, Option(metavar="N", help="Lines in a subtitle.")]
CueSeconds = Annotated[float, Option(metavar="SECONDS", help="How long a subtitle may last.")]
CharactersPerSecond = Annotated[
    float, Option(metavar="N", help="Reading speed: a subtitle stays 1 s for every N characters, if it can.")
]


def formats_of(choice: FormatChoice, folder: Path | None, *, has_speakers: bool) -> tuple[OutputFormat, ...]:
    if choice == "rttm" and not has_speakers:
        raise SpeechseqError("-f rttm lists who spoke when, so it needs transcribe --speakers auto")
    if choice != "all":
        return (choice,)
    if folder is None:
        raise SpeechseqError("-f all writes several files, so it needs -o DIR")
    return tuple(format for format in get_args(OutputFormat) if has_speakers or format != "rttm")
