"""The units of time, from samples up. Everything else derives from these."""

SAMPLE_RATE = 16_000
# One mel frame: 10 ms.
HOP = 160
# One frame of the recogniser: 80 ms. A bare "frame" always means this one.
HOPS_PER_FRAME = 8
FRAME = HOP * HOPS_PER_FRAME
FRAME_SECONDS = FRAME / SAMPLE_RATE


def seconds(frames: float) -> float:
    return round(frames * FRAME_SECONDS, 3)


def frames_in(duration_s: float) -> int:
    return round(duration_s / FRAME_SECONDS)
