"""Image files as pixels."""

from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from speechseq.errors import SpeechseqError, cause_of

Pixels = NDArray[np.uint8]


def read_image(path: Path, size: int) -> Pixels:
    """[size, size, RGB]: upright, squeezed into a square, and white where it is transparent."""
    try:
        # Opened by us and with no protocol, so that neither a name nor a playlist can be taken for a URL.
        with (
            path.open("rb") as file,
            av.open(file, "r", container_options={"protocol_whitelist": "none"}) as container,
        ):
            frame = next(container.decode(container.streams.video[0]))
            pixels = frame.to_ndarray(format="rgba", width=size, height=size, interpolation="AREA")
    except (av.FFmpegError, IndexError, StopIteration, ValueError) as error:
        raise SpeechseqError(f"{path}: not an image, or too damaged to read") from error
    except OSError as error:
        raise SpeechseqError(f"{path}: {cause_of(error)}") from error
    opacity = pixels[..., 3:] / 255
    flat = np.rint(pixels[..., :3] * opacity + 255 * (1 - opacity)).astype(np.uint8)
    return np.ascontiguousarray(np.rot90(flat, round(frame.rotation / 90)))
