"""Draws scenes of coloured shapes, each with a caption that names them from left to right."""

import json
from pathlib import Path

import av
import numpy as np

from speechseq.seq2seq.images import Pixels

SIZE = 128
_COLOURS = {
    "red": (215, 40, 40),
    "green": (40, 160, 60),
    "blue": (40, 80, 220),
    "yellow": (235, 205, 30),
    "purple": (150, 50, 180),
    "black": (30, 30, 30),
}
_RADII = {"small": (9, 12), "large": (17, 22)}
_SHAPES = ("circle", "square", "triangle", "cross", "ring")
_MOST_SHAPES = 3
_LEAST_STEP = 12  # pixels from one centre to the next on its right, so that the order is plain to see


def scene(random: np.random.Generator) -> tuple[Pixels, str]:
    sizes = random.choice(list(_RADII), random.integers(1, _MOST_SHAPES + 1))
    radii = np.array([random.uniform(*_RADII[size]) for size in sizes])
    while True:
        centres = random.uniform(radii, SIZE - radii, (2, len(radii)))
        gaps = np.hypot(*(centres[:, :, None] - centres[:, None])) - radii - radii[:, None]
        if (np.diff(centres[0]) >= _LEAST_STEP).all() and (gaps[np.triu_indices(len(radii), 1)] > 2).all():
            break
    pixels = random.uniform(200, 250, 3) + random.normal(0, 3, (SIZE, SIZE, 1))
    names = []
    for size, radius, (x, y) in zip(sizes, radii, centres.T, strict=True):
        colour, shape = random.choice(list(_COLOURS)), random.choice(_SHAPES)
        points = (np.arange(SIZE) - x + 1j * (np.arange(SIZE)[:, None] - y)) / radius
        depth = _depth(shape, points * np.exp(1j * random.uniform(-0.3, 0.3)))
        cover = np.clip(depth * radius + 0.5, 0, 1)[..., None]
        pixels = pixels + cover * (_COLOURS[colour] + random.uniform(-20, 20, 3) - pixels)
        names.append(f"a {size} {colour} {shape}")
    caption = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    return pixels.clip(0, 255).astype(np.uint8), caption


def _depth(shape: str, points: np.ndarray) -> np.ndarray:
    """How far each point lies inside a shape that fits the unit circle."""
    x, y, distance = np.abs(points.real), np.abs(points.imag), np.abs(points)
    depths: dict[str, np.ndarray] = {
        "circle": 1 - distance,
        "ring": np.minimum(1 - distance, distance - 0.55),
        "square": 0.75 - np.maximum(x, y),
        "cross": np.minimum(0.95 - np.maximum(x, y), 0.3 - np.minimum(x, y)),
        "triangle": 0.5 - np.maximum(points.imag, 0.866 * x - 0.5 * points.imag),
    }
    return depths[shape]


def write_png(path: Path, pixels: Pixels) -> None:
    encoder = av.CodecContext.create("png", "w")
    encoder.height, encoder.width, encoder.pix_fmt = *pixels.shape[:2], "rgb24"
    encoder.options = {"compression_level": "1"}
    packets = encoder.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")) + encoder.encode()
    path.write_bytes(b"".join(map(bytes, packets)))


def write_scenes(folder: Path, count: int, seed: int) -> Path:
    """Returns their manifest."""
    folder.mkdir(parents=True)
    random = np.random.default_rng(seed)
    with (manifest := folder / "manifest.jsonl").open("w", encoding="utf-8") as file:
        for number in range(count):
            pixels, caption = scene(random)
            write_png(folder / f"{number}.png", pixels)
            print(json.dumps({"image": f"{number}.png", "text": caption}), file=file)
    return manifest
