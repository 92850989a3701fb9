"""Many searches over one run of the encoder."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from speechseq.errors import AudioError
from speechseq.evaluation.datasets import Utterance
from speechseq.evaluation.running import Measured, Outcome, Run
from speechseq.offline.pieces import cut_into_pieces
from speechseq.offline.reader import AnyReader
from speechseq.offline.scribe import Scribe
from speechseq.runtime.progress import Progress, no_progress
from speechseq.text.languages import UNDETERMINED

BEAMS = (1, 2, 5, 10, 20, 50, 100)
ALPHAS = (0.0, 0.7, 1.0)


@dataclass
class Trial:
    """`run.computing` is the time that this search would take alone, the encoder's included."""

    reader: AnyReader
    run: Run = field(default_factory=Run)
    searching: float = 0.0


def trials_of(reader: AnyReader, beams: Sequence[int], alphas: Sequence[float]) -> list[Trial]:
    """The reader's own settings come first. What the model cannot honour is refused here."""
    pairs = [(reader.beam, reader.settings.alpha), *((beam, alpha) for alpha in alphas for beam in beams)]
    return [
        Trial(reader.using(replace(reader.settings, beam=beam, alpha=alpha)))
        for beam, alpha in dict.fromkeys(pairs)
    ]


def sweep(trials: Sequence[Trial], utterances: Sequence[Utterance], progress: Progress = no_progress) -> None:
    for done, utterance in enumerate(utterances):
        progress("Sweeping", done, len(utterances))
        try:
            _read(trials, utterance)
        except AudioError as error:
            trials[0].run.unreadable.append(error)


def _read(trials: Sequence[Trial], utterance: Utterance) -> None:
    first, recording = trials[0].reader, Measured(utterance.recording())
    scribes, texts = [Scribe(trial.reader) for trial in trials], [list[str]() for _ in trials]
    pieces = cut_into_pieces(recording, first.bands, first.cuts)
    while True:
        with _charged_to(trials):
            if (piece := next(pieces, None)) is None:
                break
            encoded = first.encode(piece)
        for trial, scribe, written in zip(trials, scribes, texts, strict=True):
            with _charged_to([trial]):
                started = time.perf_counter()
                reading = trial.reader.decode(piece, encoded, 1, scribe.language)
                trial.searching += time.perf_counter() - started
                written.append(scribe.segment(piece, reading).text if reading.is_speech else "")
    for trial, scribe, written in zip(trials, scribes, texts, strict=True):
        trial.run.outcomes.append(
            Outcome(utterance, recording.seconds, written, scribe.language or UNDETERMINED)
        )


@contextmanager
def _charged_to(trials: Sequence[Trial]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    elapsed = time.perf_counter() - started
    for trial in trials:
        trial.run.computing += elapsed
