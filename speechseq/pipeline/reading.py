"""Recordings as one run of chunks. With cores to spare, the next few are read meanwhile, each on a thread."""

from collections import deque
from collections.abc import Container, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from typing import NamedTuple

from speechseq.audio.chunking import Chunk, cut_into_chunks
from speechseq.audio.sources import Recording, is_stored
from speechseq.errors import AudioError
from speechseq.models.protocol import AnyModel
from speechseq.pipeline.seams import overlapping
from speechseq.threads import reading_ahead

_CHUNKS_AHEAD = 8
_MOST_READERS = 4  # each holds its chunks, and they share Python's lock


class Position(NamedTuple):
    recording: Recording
    chunk: Chunk | None  # None at the recording's end
    error: AudioError | None = None


def chunks_of(recording: Recording, model: AnyModel, nbest: int = 1) -> Iterator[Chunk]:
    chunks = cut_into_chunks(recording, model.chunking)
    return chunks if nbest > 1 else overlapping(chunks, model)


def read_all(
    recordings: Iterable[Recording], model: AnyModel, nbest: int, abandoned: Container[Recording]
) -> Generator[Position, None, None]:
    """Reading stops early for a recording that the caller puts into `abandoned`."""
    cores = max((engine.threads for engine in model.engines), default=1)
    readers = deque[tuple[Iterator[Position], ExitStack]]()

    def pass_on(all_but: int) -> Iterator[Position]:
        while len(readers) > all_but:
            yield from readers[0][0]
            readers.popleft()[1].close()

    try:
        for recording in recordings:
            positions, resources = _read(recording, model, nbest, abandoned), ExitStack()
            is_ahead = cores > 1 and is_stored(recording)
            reader = reading_ahead(positions, _CHUNKS_AHEAD) if is_ahead else closing(positions)
            readers.append((resources.enter_context(reader), resources))
            # Whoever gave us an open file may close it once we ask for the next.
            yield from pass_on(all_but=min(cores, _MOST_READERS) - 1 if is_ahead else 0)
        yield from pass_on(all_but=0)
    finally:
        for _, resources in readers:
            resources.close()


def _read(
    recording: Recording, model: AnyModel, nbest: int, abandoned: Container[Recording]
) -> Generator[Position, None, None]:
    try:
        for chunk in chunks_of(recording, model, nbest):
            yield Position(recording, chunk)
            if recording in abandoned:
                break
    except AudioError as error:
        yield Position(recording, None, error)
    else:
        yield Position(recording, None)
