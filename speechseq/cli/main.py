"""The entry point."""

import os
import sys
from importlib import metadata
from typing import Annotated

import typer

from speechseq.cli import (
    align,
    caption,
    console,
    devices,
    doctor,
    evaluate,
    export,
    listen,
    models,
    record,
    score,
    serve,
    teach,
    train,
    transcribe,
    translate,
    wake,
)
from speechseq.errors import SpeechseqError, cause_of

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    transcribe.transcribe,
    listen.listen,
    wake.wake,
    teach.wake_enroll,
    teach.wake_train,
    align.align,
    translate.translate,
    serve.serve,
    score.score,
    evaluate.evaluate,
    caption.caption,
    record.record,
    train.train,
    devices.devices,
    doctor.doctor,
    export.export,
):
    app.command()(command)
app.add_typer(models.app, name="models")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"speechseq {metadata.version('speechseq')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Offline speech recognition and typed wake words."""


def main() -> None:
    console.set_up()
    try:
        app(prog_name="speechseq")
    except SpeechseqError as error:
        console.error(str(error))
        sys.exit(1)
    except OSError as error:
        console.error(f"{error.filename or 'the output'}: {cause_of(error)}")
        # Or Python would try to write the same output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
