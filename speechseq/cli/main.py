"""The entry point."""

import glob
import os
import platform
import sys
from importlib import metadata
from typing import Annotated, Any

import typer

from speechseq.cli import (
    align,
    devices,
    dictate,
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
    wake,
)
from speechseq.cli.common import console
from speechseq.cli.common.help import SectionedCommand
from speechseq.cli.seq2seq import caption, translate
from speechseq.errors import SpeechseqError, cause_of

# Not exported by name, and in another package from one version of Typer to the next.
_UsageError: Any = typer.BadParameter.__base__

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    transcribe.transcribe,
    listen.listen,
    dictate.dictate,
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
    app.command(cls=SectionedCommand)(command)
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


def expand_wildcards(argument: str) -> list[str]:
    """As a shell would, since those of Windows do not.

    Typer's own expansion would also rewrite %NAME% in a command for --run, and take "talk [1].mp3" for a
    pattern. No file on Windows has * or ? in its name.
    """
    if not {"*", "?"} & set(argument):
        return [argument]
    pattern = os.path.expanduser(argument).replace("[", "[[]")  # noqa: PTH111
    return sorted(glob.glob(pattern, recursive=True)) or [argument]  # noqa: PTH207


def main() -> None:
    console.set_up()
    arguments = sys.argv[1:] or ["--help"]
    if platform.system() == "Windows":
        arguments = [name for argument in arguments for name in expand_wildcards(argument)]
    try:
        sys.exit(app(arguments, prog_name="speechseq", standalone_mode=False))
    except _UsageError as error:
        command = error.ctx.command_path if error.ctx else "speechseq"
        console.error(f"{' '.join(error.format_message().split())} (see '{command} --help')")
        sys.exit(2)
    except typer.Abort:  # input that ended too soon
        sys.exit(1)
    except SpeechseqError as error:
        console.error(str(error))
        sys.exit(1)
    except OSError as error:
        console.error(f"{error.filename or 'the output'}: {cause_of(error)}")
        # Or Python would try to write the same output again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
