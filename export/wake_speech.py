"""The speech that the wake word learns from, as recorded and as heard across a room, and synthetic music.

    python -m export.wake_speech FOLDER

Decoding and rooms are slow, so the results are kept in FOLDER. It needs what `export/midi_music.py` does.
"""

import re
import sys
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np

from export.midi_music import render_pieces
from export.phoneme_network import split_by_speaker
from export.testbed.corpus import DATA, Clip, clips, decode
from export.testbed.rooms import decaying_noise, reverberated
from export.workers import map_on_all_cores
from speechseq.arrays import Floats
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.units import SAMPLE_RATE
from speechseq.wake.first_stage import BANDS

_PIECES, _PIECE_SECONDS = 200, 8


def split_speech() -> tuple[list[Clip], list[Clip]]:
    """For training, and held out for the verifier. Some of the first have no text."""
    training, held_out = split_by_speaker()
    more = clips("speech/train-more")
    speakers = sorted({clip.speaker for clip in more if clip.text})[::4]
    return (
        training + [clip for clip in more if clip.speaker not in speakers],
        held_out + [clip for clip in more if clip.speaker in speakers],
    )


def spoken_words(text: str) -> list[str]:
    """None, if the text has figures or letters whose sound is not known."""
    text = text.lower().replace("\u2019", "'")
    return [] if re.search(r"[^\Wa-z]|[&%$]", text) else re.findall(r"[a-z]+(?:'[a-z]+)*", text)


def read_powers(folder: Path, clip: Clip) -> Floats:
    """[2, hops, bands]: dry, and in its room."""
    powers: Floats = np.exp(np.load(_path_of(folder, clip)), dtype=np.float32)
    return powers


def read_music(folder: Path) -> list[Floats]:
    return list(np.load(folder / "music.npy").astype(np.float32))


def _path_of(folder: Path, clip: Clip) -> Path:
    return folder / "powers" / f"{'-'.join(clip.path.relative_to(DATA).parts)}.npy"


@cache
def _measured_rooms() -> list[Floats]:
    responses = map(decode, sorted((DATA / "noise/rooms").glob("*.flac")))
    return [response[np.abs(response).argmax() :][:SAMPLE_RATE] for response in responses]


def some_room(chance: np.random.Generator) -> Floats:
    """An impulse response."""
    if chance.random() < 0.2:
        response = _measured_rooms()[chance.integers(len(_measured_rooms()))].copy()
        response[0] += np.linalg.norm(response) * chance.uniform(0, 1)  # nearer to the microphone
        return response
    response = decaying_noise(chance.uniform(0.2, 0.8), chance.uniform(-6, 9), chance)
    # Walls take the high frequencies first.
    dull = np.convolve(response[1:], np.hanning(7) / 3, "same") * np.linspace(0, 3, len(response) - 1)
    response[1:] += np.float32(chance.random()) * dull.astype(np.float32)
    return response


def _write_clip(folder: Path, numbered: tuple[int, Clip]) -> None:
    seed, clip = numbered
    if not (path := _path_of(folder, clip)).exists():
        samples = np.pad(clip.samples(), (0, SAMPLE_RATE // 5))
        far = reverberated(samples, some_room(np.random.default_rng(seed)))
        powers = np.stack([mel_power(samples, BANDS), mel_power(far, BANDS)])
        np.save(path, np.log(powers + 1e-14).astype(np.float16))


def main(folder: str) -> None:
    Path(folder, "powers").mkdir(parents=True, exist_ok=True)
    if not (music := Path(folder, "music.npy")).exists():
        np.save(music, np.array(render_pieces(_PIECES, _PIECE_SECONDS, np.random.default_rng(0)), np.float16))
    map_on_all_cores(partial(_write_clip, Path(folder)), list(enumerate(chain(*split_speech()))))


if __name__ == "__main__":
    main(*sys.argv[1:])
