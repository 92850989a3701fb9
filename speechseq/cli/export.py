"""`speechseq export`."""

from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Annotated

from typer import Option

from speechseq.cli.common import console, options
from speechseq.defaults import DEFAULT_MODEL, Precision
from speechseq.errors import SpeechseqError
from speechseq.extras import require
from speechseq.files import check_writable

_COMPARED_SECONDS = 60


def export(
    output: Annotated[Path, Option("-o", "--output", metavar="FOLDER", help="A new or empty folder.")],
    precision: Annotated[Precision, Option(help="int8 is for CPUs, float16 for GPUs.")] = "int8",
    model: options.Model = DEFAULT_MODEL,
    audio: Annotated[
        Path | None,
        Option(metavar="FILE", help="Compare on the first minute of this.  [default: a synthetic sentence]"),
    ] = None,
    threads: options.Threads = None,
    keep_download: options.KeepDownload = False,
) -> None:
    """Write a model as ONNX, and compare it with torch."""
    from speechseq.audio.chunking import cut_into_chunks
    from speechseq.audio.decoding import AudioFile
    from speechseq.runtime import devices
    from speechseq.store import cache as store
    from speechseq.store.disk import format_size

    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise SpeechseqError(f"{output} exists already; give a new or empty folder")
    check_writable(output.resolve().parent)
    require("train", "export, unlike 'speechseq models fetch',", only="torch")
    from speechseq.models.agreement import SAMPLE, measure_agreement
    from speechseq.models.engines import OnnxEngine, TorchEngine
    from speechseq.models.families import STORE
    from speechseq.settings import Settings

    samples = list(islice(AudioFile(audio or SAMPLE, block_seconds=1), _COMPARED_SECONDS))
    if next(cut_into_chunks(samples), None) is None:
        raise SpeechseqError(f"{audio} is silent, so there is nothing to compare on")
    with ExitStack() as download:
        with console.bar(log_without_terminal=True) as bar, store.naming(model):
            checkpoint = download.enter_context(STORE.original(model, bar.update, keep_download))
            source = Path(model).resolve().name if Path(model).is_dir() else model
            folder = STORE.write_converted(checkpoint, source, output.resolve(), precision, bar.update)
        print(f"Wrote {console.printable(output)} ({precision}, {format_size(folder.size_in_bytes)})")
        family = STORE.kind_for(checkpoint.config)
        engines = (
            TorchEngine(family, checkpoint),
            OnnxEngine(family, folder, threads or devices.default_threads()),
        )
        original, converted = (family.model(model, [engine], Settings()) for engine in engines)
    agreement = measure_agreement(original, converted, list(cut_into_chunks(samples, original.chunking)))
    compared = console.printable(audio or "synthetic speech")
    print(f"Agreement with torch (float32) on {agreement.predictions} predictions of {compared}:")
    print(f"  same best token: {agreement.same_best_token:.2%}")
    print(f"  largest difference in a probability: {agreement.largest_difference:.2g}")
