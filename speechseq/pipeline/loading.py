"""Loads the models of a pipeline, as `speechseq.load` describes it."""

import os
from collections.abc import Iterable
from typing import Unpack

from speechseq.defaults import LANGUAGE_ID_MODEL, Backend, Device
from speechseq.languages import best_model_for
from speechseq.models.loading import load_helper, load_model
from speechseq.models.multilingual import LanguageModels
from speechseq.models.speakers.loading import SpeakerModels
from speechseq.models.whisper.language_id import LanguageIdentifier
from speechseq.pipeline.speakers import TurnFinder, run_to_end
from speechseq.pipeline.stages import Pipeline
from speechseq.progress import Progress, no_progress
from speechseq.runtime.devices import default_threads
from speechseq.settings import Changes, Settings

ModelName = str | os.PathLike[str]


def load_pipeline(
    model: ModelName | None = None,
    *,
    ensemble: ModelName | Iterable[ModelName] = (),
    device: Device = "auto",
    backend: Backend = "auto",
    threads: int | None = None,
    progress: Progress | None = None,
    **settings: Unpack[Changes],
) -> Pipeline:
    others = [ensemble] if isinstance(ensemble, str | os.PathLike) else ensemble
    chosen = Settings().changed(settings)
    first = best_model_for(chosen.language, chosen.task) if model is None else model
    # Not as a Path, which would respell a hub name on Windows.
    names = [os.path.expanduser(name) for name in (first, *others)]  # noqa: PTH111
    cores, report = threads or default_threads(), progress or no_progress
    speaker_models = SpeakerModels(cores)
    # First, since it is the quicker to fail.
    if chosen.speakers or chosen.speaker_model or chosen.speaker_clips:
        diarizer = speaker_models.load(chosen.speaker_model, report)
        run_to_end(TurnFinder(diarizer, chosen).learn_voices())
    loaded = load_model(names, device, backend, threads, chosen, report)
    speaker_models = speaker_models.on_device(loaded.engines[0].cuda)
    languages = LanguageModels(
        lambda: load_helper(LANGUAGE_ID_MODEL, LanguageIdentifier.open, loaded.engines[0], cores, report),
        lambda name, honoured: load_model([name], device, backend, threads, honoured, report),
    )
    return Pipeline(loaded, speaker_models, languages if model is None else languages.freeze())
