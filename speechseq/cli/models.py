"""`speechseq models`."""

from typing import Annotated

from typer import Argument, Context, Option, Typer

from speechseq.cli.common import console
from speechseq.defaults import DEFAULT_MODEL, PUNCTUATION_MODEL, Precision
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
    from speechseq.store import cache as store
    from speechseq.store.folder import ModelFolder

    if not (entries := store.entries()):
        console.say(f"No models yet. 'speechseq models fetch' gets {DEFAULT_MODEL}.")
    for path in entries:
        try:
            folder = ModelFolder.open(path)
            line = f"{folder.source}  {folder.precision}  {folder.size_in_bytes / 1e6:.0f} MB  {path}"
        except ModelError as error:
            line = f"{path.name}  unusable: {error}"
        print(console.printable(line))


@app.command()
def fetch(
    model: Annotated[str, Argument(help="A hub name or a checkpoint folder.")] = DEFAULT_MODEL,
    precision: Annotated[Precision, Option(help="CPUs use int8, ONNX Runtime on CUDA float16.")] = "int8",
) -> None:
    """Download and convert a model now, and print its folder. The default brings its punctuation along."""
    from speechseq.models.families import STORE
    from speechseq.store import cache as store

    with console.bar(log_without_terminal=True) as bar, store.naming(model):
        folder = STORE.converted(model, precision, bar.update)
    if model == DEFAULT_MODEL:
        with console.bar(log_without_terminal=True) as bar, store.naming(PUNCTUATION_MODEL):
            STORE.converted(PUNCTUATION_MODEL, "int8", bar.update)
    print(folder.path)


@app.command()
def remove(
    model: Annotated[str, Argument(help="As 'speechseq models list' names it.")],
    download: Annotated[
        bool,
        Option("--download", help="Also delete it from the Hugging Face cache, which other programs share."),
    ] = False,
) -> None:
    """Delete a converted model."""
    from speechseq.store import cache as store
    from speechseq.store.hub import remove_download

    with store.naming(model):
        removed = store.remove(model)
        freed = remove_download(model) if download else 0
        if not removed and not freed:
            raise ModelError("it is not in the cache; 'speechseq models list' shows what is")
    for path in removed:
        console.say(f"Removed {path}")
    if freed:
        console.say(f"Removed the download ({freed / 1e9:.1f} GB)")
    elif not download:
        console.say("Any download stays in the Hugging Face cache; --download deletes that too.")
