"""Which files a folder holds, and where their transcripts go."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

# Only for looking through folders: a file that is named is tried whatever its ending.
_MEDIA_SUFFIXES = """
    .3g2 .3ga .3gp .aac .ac3 .aif .aifc .aiff .amr .ape .asf .au .avi .awb .caf .dss .dts .eac3 .flac
    .flv .gsm .m2ts .m4a .m4b .m4r .m4v .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg .mpga .mts .mxf .oga
    .ogg .ogv .opus .ra .rm .sph .spx .ts .tta .vob .voc .w64 .wav .wave .weba .webm .wma .wmv .wv
""".split()  # noqa: SIM905


def media_in(folder: Path) -> list[Path]:
    """At any depth. Hidden files are left out, such as the `._name.wav` that macOS scatters."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in _MEDIA_SUFFIXES
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def output_names(inputs: Sequence[Path]) -> list[str]:
    """Each input's stem, or where two share one, as much more of its path as tells them apart."""
    choices = [_ever_longer_names(path) for path in inputs]
    while True:
        counts = Counter(_as_filed(names[0]) for names in choices)
        clashing = [names for names in choices if counts[_as_filed(names[0])] > 1 and len(names) > 1]
        if not clashing:
            break
        for names in clashing:
            del names[0]
    taken: set[str] = set()
    result = []
    for path, (name, *_) in zip(inputs, choices, strict=True):
        number = 1
        # What is left differs in case alone.
        while _as_filed(name) in taken or (number > 1 and _as_filed(name) in counts):
            number += 1
            name = f"{path.name}-{number}"
        taken.add(_as_filed(name))
        result.append(name)
    return result


def write_atomically(path: Path, content: str | bytes) -> None:
    scratch = path.with_name(f".{os.getpid()}.partial")
    try:
        scratch.write_bytes(
            content.encode(errors="backslashreplace") if isinstance(content, str) else content
        )
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def _ever_longer_names(path: Path) -> list[str]:
    parts = [part for part in path.absolute().parts[1:] if part != ".."]
    return [path.stem, *("-".join(parts[-count:]) for count in range(1, len(parts) + 1))]


def _as_filed(name: str) -> str:
    """macOS and Windows take these for the same file."""
    return unicodedata.normalize("NFC", name).casefold()
