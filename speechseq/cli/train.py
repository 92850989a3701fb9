"""`speechseq train`."""

import time
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from speechseq import defaults
from speechseq.cli.common import console, options
from speechseq.extras import require


def train(
    output: Annotated[
        Path, Option("-o", "--output", metavar="FOLDER", help="A new folder, or an unfinished run's.")
    ],
    data: Annotated[Path | None, Option(metavar="MANIFEST", help="Recordings with their text.")] = None,
    minutes: Annotated[float | None, Option(metavar="N", help="End within this time, all told.")] = None,
    steps: Annotated[
        int | None, Option(metavar="N", help="End after this many batches.  [default: by the data]")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE.toml", help="More settings: see docs/training.md. Flags win.")
    ] = None,
    task: Annotated[str | None, Option(metavar="NAME", help="What to train.  [default: finetune]")] = None,
    model: Annotated[
        str | None, Option(metavar="NAME|FOLDER", help="The recogniser to start from.  [default: the usual]")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Decides all that is random.  [default: 0]")] = None,
    device: Annotated[defaults.Device | None, Option(help="Where it trains.  [default: auto]")] = None,
    threads: options.Threads = None,
) -> None:
    """Fine-tune the recogniser on your recordings."""
    started = time.monotonic()
    require("train", "train")
    from speechseq.training.job import CHECKPOINT
    from speechseq.training.tasks import run_task

    flags = {"data": data, "minutes": minutes, "steps": steps, "task": task, "model": model}
    flags |= {"seed": seed, "device": device, "threads": threads}
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        with console.bar() as bar:
            lines = run_task(config, given, output, bar.update, started)
    except KeyboardInterrupt:
        if (output / CHECKPOINT).exists():
            console.say("Stopped. The same command goes on from the last checkpoint.")
        raise Exit(130) from None
    for line in lines:
        print(console.printable(line))
