"""Which files a folder holds, and where their transcripts go."""

import logging
import os
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, count
from pathlib import Path

from speechseq.files import STDIN

# Only for looking through folders: a file that is named is tried whatever its ending.
MEDIA_SUFFIXES = """
    .3g2 .3ga .3gp .aac .ac3 .aif .aifc .aiff .amr .ape .asf .au .avi .awb .caf .dss .dts .eac3 .flac
    .flv .gsm .m2ts .m4a .m4b .m4r .m4v .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg .mpga .mts .mxf .oga
    .ogg .ogv .opus .ra .rm .sph .spx .ts .tta .vob .voc .w64 .wav .wave .weba .webm .wma .wmv .wv
""".split()  # noqa: SIM905
_log = logging.getLogger(__name__)


def media_in(folder: Path) -> list[Path]:
    """At any depth, through links. Hidden files are left out, such as the `._name.wav` that macOS scatters.

    A folder that cannot be listed is given as a file, so that it is reported like one that cannot be read.
    """
    found: list[Path] = []
    seen: set[Path] = set()
    failures: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=failures.append, followlinks=True):
        if (real := Path(parent).resolve()) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(parent, name) for name in files if not name.startswith("."))
        found += (path for path in paths if path.suffix.lower() in MEDIA_SUFFIXES and not _skip_special(path))
    return sorted(found + [Path(error.filename) for error in failures])


def _skip_special(path: Path) -> bool:
    """Opening a pipe or a device may wait for ever. A broken link is kept, to be reported."""
    if is_special := os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113
        _log.warning("%s is a pipe, socket or device, and was skipped", path)
    return is_special


def output_names(inputs: Sequence[Path], kept: Mapping[Path, str]) -> dict[Path, str]:
    """Each input's stem, or where two share one, as much more of its path as tells them apart.

    Those in `kept` have their names already.
    """
    choices = [_ever_longer_names(path) for path in inputs]
    while True:
        counts = Counter(_as_filed(names[0]) for names in choices)
        clashing = [names for names in choices if counts[_as_filed(names[0])] > 1 and len(names) > 1]
        if not clashing:
            break
        for names in clashing:
            del names[0]
    taken, result = set(map(_as_filed, kept.values())), {}
    for path, (first, *longer) in zip(inputs, choices, strict=True):
        # A number is for names that differ in case alone.
        others = chain(longer, (f"{path.name}-{number}" for number in count(2)))
        free = chain([first], (name for name in others if _as_filed(name) not in counts))
        result[path] = kept.get(path) or next(name for name in free if _as_filed(name) not in taken)
        taken.add(_as_filed(result[path]))
    return result


def _ever_longer_names(path: Path) -> list[str]:
    parts = [part for part in path.absolute().parts[1:] if part != ".."]
    return (
        ["stdin"]
        if path == STDIN
        else [path.stem, *("-".join(parts[-depth:]) for depth in range(1, len(parts) + 1))]
    )


def _as_filed(name: str) -> str:
    """macOS and Windows take these for the same file."""
    return unicodedata.normalize("NFC", name).casefold()
