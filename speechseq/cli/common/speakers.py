"""The options that tell speakers apart, for `transcribe`, `evaluate` and `serve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from speechseq.errors import SpeechseqError

if TYPE_CHECKING:
    from speechseq.settings import Changes

Count = Annotated[
    str | None, Option("--speakers", metavar="auto|N", help="Say who spoke. N is how many people there are.")
]
Clips = Annotated[
    list[str] | None,
    Option("--speaker", metavar="NAME=CLIP", help="Name the voice in a recording. Repeat for more."),
]
Model = Annotated[
    Path | None,
    Option(
        "--speaker-model", metavar="FILE", help="A WeSpeaker or 3D-Speaker ONNX embedder.  [default: CAM++]"
    ),
]


def parse_options(count: str | None, clips: list[str] | None, model: Path | None) -> "Changes":
    """With absolute paths, since a Ray worker has another current folder."""
    from speechseq.settings import parse_speakers

    named: dict[str, Path] = {}
    for typed in clips or []:
        name, _, clip = typed.partition("=")
        if not (name := name.strip()) or not clip.strip():
            raise SpeechseqError(f"--speaker takes NAME=CLIP, not {typed!r}; for a number, use --speakers")
        if name in named:
            raise SpeechseqError(f"--speaker names {name} twice; give one clip for each person")
        named[name] = _locate(f"the clip for {name}", Path(clip.strip()))
    return {
        "speakers": None if count is None else parse_speakers(count),
        "speaker_clips": named,
        "speaker_model": model and _locate("the speaker model", model),
    }


def _locate(what: str, path: Path) -> Path:
    if not (found := path.expanduser().absolute()).is_file():
        raise SpeechseqError(f"{what} is missing: there is no file {path}")
    return found
