"""Many searches over one run of the encoder."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from speechseq.errors import AudioError
from speechseq.evaluation.datasets import Utterance
from speechseq.evaluation.running import Measured, Outcome, Run, chunk_texts
from speechseq.models.protocol import AnyModel
from speechseq.pipeline.reading import chunks_of
from speechseq.pipeline.stages import Pipeline
from speechseq.pipeline.transcription import Transcription
from speechseq.progress import Progress, no_progress

BEAMS = (1, 2, 5, 10, 20, 50, 100)
ALPHAS = (0.0, 0.7, 1.0)


@dataclass
class Trial:
    """`run.computing` is the time that this search would take alone, the encoder's included."""

    pipeline: Pipeline
    run: Run = field(default_factory=Run)
    searching: float = 0.0

    @property
    def model(self) -> AnyModel:
        return self.pipeline.model


def trials_of(pipeline: Pipeline, beams: Sequence[int], alphas: Sequence[float]) -> list[Trial]:
    """The model's own settings come first. What the model cannot honour is refused here."""
    model, pipeline = pipeline.model, pipeline.freeze()
    pairs = [(model.beam, model.settings.alpha), *((beam, alpha) for alpha in alphas for beam in beams)]
    return [
        Trial(pipeline.using(replace(model.settings, beam=beam, alpha=alpha)))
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
    first, recording = trials[0].model, Measured(utterance.recording())
    transcriptions = [Transcription(trial.pipeline, recording) for trial in trials]
    chunks = chunks_of(recording, first)
    while True:
        with _charged_to(trials):
            if (chunk := next(chunks, None)) is None:
                break
            encoded = first.encode(chunk)
        for trial, transcription in zip(trials, transcriptions, strict=True):
            with _charged_to([trial]):
                started = time.perf_counter()
                hypothesis = transcription.decode(chunk, encoded)
                trial.searching += time.perf_counter() - started
                transcription.add(chunk, hypothesis)
    for trial, transcription in zip(trials, transcriptions, strict=True):
        with _charged_to([trial]):
            transcription.finish()
        end = transcription.end()
        trial.run.outcomes.append(
            Outcome(utterance, recording.seconds, chunk_texts(end), end.transcript.language)
        )


@contextmanager
def _charged_to(trials: Sequence[Trial]) -> Iterator[None]:
    started = time.perf_counter()
    yield
    elapsed = time.perf_counter() - started
    for trial in trials:
        trial.run.computing += elapsed
