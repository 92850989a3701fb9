"""`speechseq models`."""

from pathlib import PurePosixPath
from typing import Annotated, cast, get_args

from typer import Argument, BadParameter, Context, Option, Typer

from speechseq.cli.common import console, options
from speechseq.defaults import DEFAULT_MODEL, LANGUAGE_ID_MODEL, Precision
from speechseq.errors import ModelError

app = Typer()


@app.callback(invoke_without_command=True)
def models(context: Context) -> None:
    """List, fetch and remove models."""
    if context.invoked_subcommand is None:
        list_models()


@app.command("list")
def list_models() -> None:
    """List the converted models, with the folders that hold them."""
    from speechseq.models.families import STORE
    from speechseq.store import cache as store
    from speechseq.store.disk import format_size
    from speechseq.store.downloads import measure_original_bytes
    from speechseq.store.folder import ModelFolder

    if not (entries := store.entries()):
        console.say(f"No models yet. 'speechseq models fetch' gets {DEFAULT_MODEL}.")
    for path in entries:
        try:
            folder = ModelFolder.open(path)
            line = f"{folder.source}  {folder.precision}  {format_size(folder.size_in_bytes)}  {path}"
        except ModelError as error:
            line = f"{path.name}  unusable: {error}"
        print(console.printable(line))
    if size := measure_original_bytes(STORE.pins):
        console.say(f"Original weights take {format_size(size)} more; 'speechseq models clean' deletes them.")


@app.command()
def fetch(
    model: Annotated[str, Argument(help="A hub name or a checkpoint folder.")] = DEFAULT_MODEL,
    precision: Annotated[
        list[str] | None,
        Option(
            metavar="|".join(get_args(Precision)),
            help="Repeat for more.  [default: int8 for CPUs, and float16 too if there is an NVIDIA card]",
        ),
    ] = None,
    keep_download: options.KeepDownload = False,
) -> None:
    """Download and convert a model now, and print its folder. The default brings whisper-tiny along."""
    from speechseq.models.families import STORE
    from speechseq.runtime import devices
    from speechseq.store import cache as store

    if unknown := [name for name in precision or [] if name not in get_args(Precision)]:
        choices = ", ".join(get_args(Precision))
        raise BadParameter(f"{unknown[0]!r} is not one of {choices}.", param_hint="'--precision'")
    asked = cast(list[Precision], precision or ["int8"])
    wanted = list(asked)
    if not precision and devices.nvidia_card_present() and not devices.why_no_onnx_cuda():
        wanted.append("float16")
    with console.bar(log_without_terminal=True) as bar:
        with store.naming(model):
            folders = STORE.fetch(model, wanted, bar.update, keep_download)
        if model == DEFAULT_MODEL:
            with store.naming(LANGUAGE_ID_MODEL):
                STORE.fetch(LANGUAGE_ID_MODEL, ["int8", *wanted], bar.update, keep_download)
    for folder in folders[: len(asked)]:
        print(folder.path)


@app.command()
def clean() -> None:
    """Delete kept original weights, and unfinished downloads."""
    from speechseq.models.families import STORE
    from speechseq.store import cache as store
    from speechseq.store.disk import format_size
    from speechseq.store.downloads import remove_originals

    with store.naming("originals"):
        console.say(f"Freed {format_size(remove_originals(STORE.pins, STORE.text_files))}")


@app.command()
def remove(
    model: Annotated[str, Argument(help="As 'speechseq models list' names it.")],
    download: Annotated[
        bool,
        Option("--download", help="Also its original, even in the shared Hugging Face cache."),
    ] = False,
) -> None:
    """Delete a converted model."""
    from speechseq.models.families import STORE
    from speechseq.models.speakers.loading import EMBEDDER, SEGMENTATION
    from speechseq.store import cache as store
    from speechseq.store.disk import format_size
    from speechseq.store.downloads import remove_download

    names = STORE.text_files | {PurePosixPath(file.name).name for file in (SEGMENTATION, EMBEDDER)}
    with store.naming(model):
        removed = STORE.remove(model)
        freed = remove_download(model, names) if download else 0
        if not removed and not freed:
            raise ModelError("it is not in the cache; 'speechseq models list' shows what is")
    for path in removed:
        console.say(f"Removed {path}")
    if freed:
        console.say(f"Removed the download ({format_size(freed)})")
    elif not download:
        console.say("Any original weights stay; --download deletes those too.")
