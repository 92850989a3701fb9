"""Recordings with their references, from the layouts that speech data comes in."""

import logging
import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile
from speechseq.audio.sources import AudioArray, Recording
from speechseq.audio.units import SAMPLE_RATE
from speechseq.batch.naming import MEDIA_SUFFIXES, media_in
from speechseq.errors import AudioError, SpeechseqError
from speechseq.evaluation.manifests import read_manifest, read_span, read_turns
from speechseq.evaluation.scores.normalising import composed
from speechseq.files import problem
from speechseq.results import Turn
from speechseq.text.markup import read_lines
from speechseq.text.timestamps import strip_timestamps

_CUT_WITHIN_SECONDS = 0.1
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Utterance:
    audio: Path
    reference: str
    speaker: str = ""
    offset: float | None = None  # with `duration`, a part of the file
    duration: float | None = None
    turns: tuple[Turn, ...] = ()  # in seconds from the offset

    @property
    def name(self) -> str:
        return str(self.audio) if self.offset is None else f"{self.audio} from {self.offset:g} s"

    def recording(self) -> Recording:
        return AudioFile(self.audio) if self.offset is None else _Excerpt(self, self.offset)


class _Excerpt:
    def __init__(self, utterance: Utterance, offset: float) -> None:
        self._utterance, self._offset, self.duration = utterance, offset, utterance.duration
        self.name = utterance.name
        self.warnings: tuple[str, ...] = ()

    def __iter__(self) -> Iterator[Floats]:
        samples, self.warnings = _decoded(self._utterance.audio)
        length = len(samples) / SAMPLE_RATE
        # A clip that was cut out already keeps the times that it had in its source.
        if not (self.duration and abs(length - self.duration) < _CUT_WITHIN_SECONDS):
            samples = samples[round(self._offset * SAMPLE_RATE) :]
        if not len(samples):
            raise AudioError(
                f"{self._utterance.name}: the offset is past the end, at {length:.1f} s; is it in seconds?"
            )
        yield from AudioArray(
            samples[: round(self.duration * SAMPLE_RATE) if self.duration else None], SAMPLE_RATE
        )


@lru_cache(maxsize=1)  # the parts of one file usually follow each other
def _decoded(path: Path) -> tuple[Floats, tuple[str, ...]]:
    return np.concatenate(list(audio := AudioFile(path))), audio.warnings


def read_dataset(
    path: Path,
    translations: bool = False,
    skip: Callable[[SpeechseqError], None] | None = None,
    with_turns: bool = False,
) -> list[Utterance]:
    """With `translations`, an entry's `translation` is its reference, where it has one.

    With `skip`, an entry of a manifest or table that cannot be used goes there, and is left out.
    `with_turns` reads who spoke when, and an entry that says so then needs no reference.
    """
    if path.is_dir():
        found = list(_folder(path))
    elif path.suffix.lower() in MEDIA_SUFFIXES:
        raise SpeechseqError(f"{path} is audio; put its reference in {path.stem}.txt and name their folder")
    else:
        found = []
        for line, entry in read_manifest(path):
            try:
                found.append(_utterance(path, line, entry, translations, with_turns))
            except SpeechseqError as error:
                if not skip:
                    raise
                skip(error)
    if not found:
        raise SpeechseqError(f"{path}: it holds no recordings")
    return found


def _utterance(
    path: Path, line: int, entry: Mapping[str, Any], translations: bool, with_turns: bool
) -> Utterance:
    name, text = entry.get("audio"), entry.get("translation" if translations else "text", entry.get("text"))
    if not isinstance(name, str) or not name.strip():
        raise problem(path, line, "no audio file is named, under audio, audio_filepath or path")
    if (turns := read_turns(path, line, entry) if with_turns else ()) and text is None:
        text = ""
    if not isinstance(text, str | int | float) or isinstance(text, bool):
        raise problem(path, line, "there is no reference, under text or sentence")
    if not (reference := composed(str(text))) and not turns:
        raise problem(path, line, "the reference is empty")
    if not (audio := _located(name, path.parent)):
        raise problem(path, line, f"the audio file {path.parent / name} is missing")
    offset, duration = read_span(path, line, entry)
    start, length = offset or 0.0, duration or math.inf
    inside = (Turn(max(t.start - start, 0), min(t.end - start, length), t.speaker) for t in turns)
    turns = tuple(turn for turn in inside if turn.start < turn.end)
    return Utterance(audio, reference, composed(str(entry.get("speaker", ""))), offset, duration, turns)


def _located(name: str, folder: Path) -> Path | None:
    """Common Voice keeps its audio in clips/, once without the ending. NeMo also looks where it is run."""
    for spelt in (name, os.path.expanduser(name.strip().replace("\\", "/"))):  # noqa: PTH111
        for place in (folder / spelt, folder / "clips" / spelt, folder / "clips" / f"{spelt}.mp3", spelt):
            if os.path.isfile(place):  # noqa: PTH113 - Path's raises for a name that is too long
                return Path(place)
    return None


def _folder(folder: Path) -> Iterator[Utterance]:
    recordings = media_in(folder)
    # The first follows links, and the second finds a chapter that has lost all its audio.
    texts = _texts_in({path.parent for path in (*recordings, *folder.rglob("*.trans.txt"))})
    if chapters := [path for path in texts if path.name.endswith(".trans.txt")]:
        by_name = {path.with_suffix(""): path for path in recordings}
        for chapter in chapters:
            yield from _librispeech(chapter, by_name)
        return
    beside = {path.with_suffix(""): path for path in texts}
    if recordings and not any(path in beside or path.with_suffix("") in beside for path in recordings):
        raise SpeechseqError(
            f"{folder}: its audio has no .txt files beside it; if it has a manifest, name that"
        )
    used = set()
    for audio in recordings:
        if not (text := beside.get(audio) or beside.get(audio.with_suffix(""))):
            raise SpeechseqError(f"{audio}: its reference {audio.with_suffix('.txt').name} is missing")
        if not (
            reference := composed(" ".join(line for _, line in strip_timestamps(read_lines(text), text)))
        ):
            raise problem(text, 1, "the reference is empty")
        used.add(text)
        yield Utterance(audio, reference, "/".join(audio.relative_to(folder).parts[:-1]))
    for text in texts:
        if text not in used:
            _log.warning("%s is left out: there is no audio file of its name", text)


def _texts_in(folders: set[Path]) -> list[Path]:
    files = (path for folder in folders for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(path for path in files if path.suffix.lower() == ".txt")


def _librispeech(chapter: Path, recordings: Mapping[Path, Path]) -> Iterator[Utterance]:
    for number, line in enumerate(read_lines(chapter), 1):
        name, _, reference = composed(line).partition(" ")
        if not name:
            continue
        if not reference:
            raise problem(chapter, number, "the reference is empty")
        if not (audio := recordings.get(chapter.parent / name)):
            raise problem(chapter, number, f"the audio file {name}.flac is missing")
        yield Utterance(audio, reference, name.split("-")[0])
