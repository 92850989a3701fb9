"""Options that several commands share."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from speechseq import defaults
from speechseq.cli.common import console
from speechseq.errors import SpeechseqError

if TYPE_CHECKING:
    from speechseq.pipeline.stages import Pipeline

Model = Annotated[str, Option(metavar="NAME|FOLDER", help="A hub name, a checkpoint or a converted folder.")]
Device = Annotated[defaults.Device, Option(help="Where the network runs.")]
Backend = Annotated[defaults.Backend, Option(help="What runs it; auto tries ONNX Runtime first.")]
Threads = Annotated[int | None, Option(min=1, max=256, help="CPU threads.  [default: all]")]
Beam = Annotated[int, Option(min=1, max=defaults.WIDEST_BEAM, help="Width of the search; 1 is greedy.")]
Plain = Annotated[
    bool, Option("--plain", help="The recogniser's own words: no punctuation, capitals or digits.")
]
Mic = Annotated[
    str | None, Option(metavar="NAME", help="A number or part of a name from 'speechseq devices'.")
]
Input = Annotated[
    str | None, Option("--input", metavar="FILE|-", help="Read a file or standard input, not the microphone.")
]
Pause = Annotated[
    str | None,
    Option(metavar="SECONDS|auto", help="The silence that ends an utterance: 0.2 to 10, or by the words."),
]
Track = Annotated[int | None, Option(min=1, metavar="N", help="Read this audio track of a file, from 1.")]
Commands = Annotated[
    Path | None,
    Option(metavar="FILE.yaml", help="Sentence templates in Home Assistant's format, for intents and slots."),
]
Explain = Annotated[bool, Option("--explain", help="Say why a command was taken or refused.")]
Force = Annotated[bool, Option("--force", help="Replace files without keeping a backup.")]
KeepDownload = Annotated[
    bool, Option("--keep-download", help="Keep the original weights, which train, export and torch need.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON event a line.")]
Pronounce = Annotated[
    list[str] | None,
    Option(metavar="WORD=HOW", help='How a word is said: siobhan="shiv awn", or siobhan="SH IH V AO N".'),
]


def pairs(flag: str, given: list[str] | None, separator: str) -> dict[str, str]:
    parts = [text.partition(separator) for text in given or []]
    if not all(found for _, found, _ in parts):
        raise SpeechseqError(f"{flag} takes a name and a value with {separator!r} between them")
    return {name: value for name, _, value in parts}


def load_plain(
    model: str, device: defaults.Device, backend: defaults.Backend, threads: int | None, beam: int
) -> "Pipeline":
    """For the wake word, whose commands are always plain."""
    from speechseq.pipeline.loading import load_pipeline

    with console.bar(log_without_terminal=True) as bar:
        return load_pipeline(
            model, device=device, backend=backend, threads=threads, beam=beam, plain=True, progress=bar.update
        )


def explain_commands(commands: object) -> None:
    from speechseq.live.commands import explanations

    if not commands:
        raise SpeechseqError("--explain says why a command was taken or refused, so it needs --commands")
    explanations.setLevel(logging.DEBUG)
