"""Synthetic music on sampled instruments. Needs the programs fluidsynth and fluid-soundfont-gm."""

import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile
from speechseq.audio.units import SAMPLE_RATE

SOUND_FONT = Path("/usr/share/sounds/sf2/FluidR3_GM.sf2")
# General MIDI's, less its voices, choirs and sound effects.
_PROGRAMS = [program for program in range(120) if program not in (52, 53, 54, 85, 91)]
_DRUMS, _DRUM_KITS = 9, (0, 8, 16, 24, 25, 32, 40)
_SCALES = ([0, 2, 4, 5, 7, 9, 11], [0, 2, 3, 5, 7, 8, 10], [0, 3, 5, 6, 7, 10, 11])
Messages = Iterator[tuple[float, bytes]]  # each at its second


def render_pieces(count: int, seconds: int, chance: np.random.Generator) -> list[Floats]:
    messages = [
        (at * seconds + time, data) for at in range(count) for time, data in _compose(seconds, chance)
    ]
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder) / "score.mid", Path(folder) / "sound.wav"
        score.write_bytes(_encode(sorted(messages, key=lambda message: message[0])))
        command = ["fluidsynth", "-niq", "-r", str(SAMPLE_RATE), "-F", sound, SOUND_FONT, score]
        subprocess.run(command, check=True)  # type: ignore[arg-type]
        samples = np.concatenate(list(AudioFile(sound)))
    return np.split(np.resize(samples, count * seconds * SAMPLE_RATE), count)


def _compose(seconds: int, chance: np.random.Generator) -> Messages:
    """A solo or a band, in one key and tempo."""
    beat, key = chance.uniform(0.1, 0.3), int(chance.integers(30, 42))
    scale = [key + 12 * octave + step for octave in range(6) for step in _SCALES[chance.integers(3)]]
    for channel in range(chance.integers(1, 6)):
        yield 0, bytes([0xC0 + channel, chance.choice(_PROGRAMS)])
        for controller, least in ((7, 60), (91, 0), (1, -200)):  # volume, reverberation and vibrato
            yield 0, bytes([0xB0 + channel, controller, max(int(chance.integers(least, 128)), 0)])
        yield from _play(channel, scale, beat, seconds - 0.1, chance)
    if chance.random() < 0.6:
        yield 0, bytes([0xC0 + _DRUMS, chance.choice(_DRUM_KITS)])
        for drum in (36, 38, 42, *chance.integers(37, 71, 2)):
            for at in np.flatnonzero(
                np.resize(chance.random(16) < chance.random() ** 2, int(seconds / beat))
            ):
                yield at * beat, bytes([0x90 + _DRUMS, drum, chance.integers(50, 128)])


def _play(
    channel: int, scale: list[int], beat: float, seconds: float, chance: np.random.Generator
) -> Messages:
    """A random walk, in single notes or chords, which may slide as a voice does."""
    time, degree, chord = 0.0, int(chance.integers(30)), chance.choice([1, 1, 1, 2, 3])
    shares, rests, slides = chance.dirichlet([0.5] * 4), chance.uniform(0, 0.4), chance.choice([0, 0.5])
    while time < seconds:
        end = min(time + beat * chance.choice([1, 2, 4, 8], p=shares), seconds)
        degree = int(np.clip(degree + chance.integers(-3, 4), 0, 32))
        for note in scale[degree : degree + 2 * chord : 2] if chance.random() > rests else ():
            yield time, bytes([0x90 + channel, note, chance.integers(50, 128)])
            yield time + (end - time) * chance.uniform(0.5, 0.99), bytes([0x80 + channel, note, 0])
        bend = chance.integers(128) if chance.random() < slides else 64
        for step, value in enumerate(np.linspace(bend, 64, 8 if bend != 64 else 1)):
            yield min(time + 0.02 * step, end), bytes([0xE0 + channel, 0, int(value)])
        time = end


def _encode(messages: list[tuple[float, bytes]]) -> bytes:
    """A standard MIDI file whose ticks are milliseconds."""
    track, last = bytearray(), 0
    for time, data in messages:
        wait, last = round(1000 * time) - last, round(1000 * time)
        track += bytes([0x80 | wait >> 7, wait & 0x7F]) + data
    track += b"\x00\xff\x2f\x00"
    return struct.pack(">4sIHHH4sI", b"MThd", 6, 0, 1, 500, b"MTrk", len(track)) + track
