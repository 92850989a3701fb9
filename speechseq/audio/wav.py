"""Writes our own samples as WAV."""

import wave
from typing import IO

from speechseq.audio.units import SAMPLE_RATE


def wav_writer(file: IO[bytes]) -> wave.Wave_write:
    """It takes what `as_pcm` gives."""
    writer = wave.open(file, "wb")  # noqa: SIM115
    writer.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
    return writer
