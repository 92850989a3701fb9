"""Instrumental music from Debian's packages: only tracks under CC BY or CC BY-SA, which NOTICE credits.

apt install asterisk-moh-opsound-wav hyperrogue-music singularity-music supertuxkart-data ufoai-music
"""

import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from speechseq.arrays import Floats
from speechseq.training.wake.augmentation import power_of

_KART = (
    "Lava|SkyVibe-HighFrequency|Snowy|West|alien_signal|bay|celtic|demonhill|egypt|farm|garden|hacienda|"
    "jumping_to_the_stars_remake|kart_grand_prix|landing_in_gran_paradiso|menutheme|overworld|race_summary|"
    "ravenbridge_mansion|subsea|valley|xeon6"
)
# Each folder under /usr/share, with the names of its tracks.
_TRACKS = {
    "asterisk/moh": r".*\.wav",
    "hyperrogue/music": r"(hr3|hr-domina)-.*\.ogg",
    "games/singularity/music": r".*\.ogg",
    "games/supertuxkart/data/music": rf"({_KART})\.ogg",
}
_ARCHIVE = "games/ufoai/base/0music.pk3"
_ARCHIVED_TRACKS = r"music/(Crystan|David|Marine|TheThings|azrael|karl|returnjourney|van_).*\.ogg"


def read_tracks(share: Path = Path("/usr/share")) -> Iterator[Floats]:
    """The mel power of each."""
    for folder, pattern in _TRACKS.items():
        if not (
            paths := [
                path for path in sorted((share / folder).rglob("*")) if re.fullmatch(pattern, path.name)
            ]
        ):
            raise FileNotFoundError(f"{share / folder} holds no music. {__doc__}")
        yield from map(power_of, paths)
    with zipfile.ZipFile(share / _ARCHIVE) as archive:
        for name in archive.namelist():
            if re.fullmatch(_ARCHIVED_TRACKS, name):
                yield power_of(io.BytesIO(archive.read(name)))
