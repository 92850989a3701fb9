"""Adapts the CTC recogniser to a voice, an accent or a vocabulary."""

import logging
import math
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from speechseq.audio.units import SAMPLE_RATE
from speechseq.defaults import DEFAULT_MODEL
from speechseq.errors import ModelError, SpeechseqError
from speechseq.evaluation.datasets import read_dataset
from speechseq.evaluation.report.tables import counted
from speechseq.evaluation.scores.edits import word_error_rate
from speechseq.models.families import STORE
from speechseq.models.parakeet.config import SUBSAMPLING
from speechseq.models.parakeet.family import PARAKEET_CTC
from speechseq.models.parakeet.fastconformer import FastConformerCtc
from speechseq.models.parakeet.network import load_network
from speechseq.pipeline.loading import load_pipeline
from speechseq.pipeline.stages import Pipeline
from speechseq.recognizer import Recognizer
from speechseq.store import cache as store
from speechseq.store.checkpoint import Checkpoint
from speechseq.training import processes
from speechseq.training.batching import Batch, bucketed
from speechseq.training.config import Config
from speechseq.training.finetune import adapters
from speechseq.training.finetune.merging import write_merged
from speechseq.training.finetune.perturbing import batch_features
from speechseq.training.job import Job
from speechseq.training.utterances import CtcExample, skip, split, usable_examples

_LEARNING_RATES = {"adapters": 5e-4, "top": 5e-5, "all": 2e-5}
_MOST_VALIDATION_TEXTS = 100
_VALIDATION_TIME_SHARE = 0.05  # of the minutes, before training and again after it
# Writing, converting and loading the result take up to this many times as long as loading the network.
_FINISH_PER_LOAD = 2
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FinetuneOptions(Config):
    model: str = DEFAULT_MODEL
    method: Literal["auto", "adapters", "top", "all"] = "auto"
    layers: int = 12
    rank: int = 16
    learning_rate: float | None = None
    batch_seconds: float = 20
    validation: float = 0.15
    augment: bool = True
    strength: float = 0.6


def run(job: Job, options: FinetuneOptions) -> list[str]:
    if options.data is None:
        raise SpeechseqError(
            "name your recordings with --data MANIFEST; 'speechseq record --prompts' makes one"
        )
    if options.validation >= 1:
        raise SpeechseqError("'validation' is a share of the readings, so it must be below 1")
    if options.strength > 1:
        raise SpeechseqError("'strength' is the share of the change that is kept, so it must be 1 at most")
    utterances = read_dataset(options.data, skip=skip)
    with store.naming(options.model):
        start = STORE.checkpoint_of(options.model, job.progress)
        if STORE.kind_for(start.config) is not PARAKEET_CTC:
            raise ModelError(f"only Parakeet CTC models, such as {DEFAULT_MODEL}, can be fine-tuned")
    pipeline = _load(options.model, job)
    examples = usable_examples(utterances, pipeline, job.progress)
    training, validation = split(examples, options.validation, _MOST_VALIDATION_TEXTS, options.seed)
    minutes = sum(example.seconds for example in training) / 60
    _log.info(
        "Training on %d readings (%.1f minutes), and keeping %d apart.",
        len(training),
        minutes,
        len(validation),
    )

    began = time.monotonic()
    allowed = _VALIDATION_TIME_SHARE * 60 * (options.minutes or math.inf)
    before = _transcripts(pipeline, validation, job, allowed) if job.leads else []
    del pipeline  # its weights would stay in memory
    if job.leads:
        _log.info("Validation WER before: %.2f", _wer(validation, before))
    _train(job, options, start, training, validation_seconds=time.monotonic() - began)
    if not job.leads:
        return []
    after = _transcripts(_load(str(job.folder), job), validation[: len(before)], job, math.inf)
    if _wer(validation, after) > _wer(validation, before):
        _log.warning("The new model reads the validation split worse. Check the texts, or record more.")
    words = sum(len(example.utterance.reference.split()) for example in validation[: len(before)])
    return [
        f"Validation: {counted(len(before), 'reading')}, {counted(words, 'word')}",
        f"WER before: {_wer(validation, before):.2f}",
        f"WER after: {_wer(validation, after):.2f}",
        f"Use it with: --model {shlex.quote(str(job.folder))}",
    ]


def _train(
    job: Job,
    options: FinetuneOptions,
    start: Checkpoint,
    training: Sequence[CtcExample],
    validation_seconds: float,
) -> None:
    began, method = time.monotonic(), options.method
    if method == "auto":
        method = "all" if job.device.type == "cuda" else "adapters"
    network = load_network(start)
    adapters.prepare(network, method, options.layers, options.rank, job.half)
    network.to(job.device)
    learning = [weight for weight in network.parameters() if weight.requires_grad]
    optimizer = torch.optim.AdamW(
        learning, options.learning_rate or _LEARNING_RATES[method], (0.9, 0.98), weight_decay=0, fused=True
    )
    spare = validation_seconds + _FINISH_PER_LOAD * (time.monotonic() - began)

    def loss_of(batch: Batch) -> Tensor:
        chosen = [training[index] for index in batch.indices]
        features = batch_features([r.power for r in chosen], batch.random if options.augment else None)
        return ctc_loss(
            network, list(map(torch.from_numpy, features)), [r.tokens for r in chosen], start.blank
        )

    lengths = [example.seconds for example in training]
    steps = default_steps(len(bucketed(lengths, options.batch_seconds)) / processes.count())
    job.fit(network, [optimizer], lengths, options.batch_seconds, loss_of, steps=steps, spare_seconds=spare)
    if job.leads:
        job.progress("Saving", 0, None)
        # WiSE-FT: most of the gain comes with the first part of the change, and most harm with the last.
        kept = ((name, options.strength * change) for name, change in adapters.changes_of(network, start))
        write_merged(start, kept, job.folder)


def default_steps(batches: float) -> int:
    """A few examples are gone through ten times or so, and hours of them once."""
    return math.ceil(max(20 * batches**0.5, batches))


def ctc_loss(
    network: FastConformerCtc, features: list[Tensor], texts: Sequence[list[int]], blank: int
) -> Tensor:
    """For each token."""
    device = network.head.weight.device
    padded = nn.utils.rnn.pad_sequence(features, batch_first=True).to(device)
    hops = torch.tensor([len(chunk) for chunk in features], device=device)
    frames = torch.arange(padded.shape[1] // SUBSAMPLING, device=device)
    shapes = network.config.state_shapes(len(features)).values()
    half = torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else None
    state = [torch.zeros(shape, device=device, dtype=half) for shape in shapes]
    log_probs, _ = network(padded, hops, frames, frames[0], frames[:0], state)
    targets = torch.tensor([token for text in texts for token in text], device=device)
    lengths = hops // SUBSAMPLING, torch.tensor(list(map(len, texts)))
    # Speeding an example up can leave too few frames for its text.
    total = nn.functional.ctc_loss(
        log_probs.transpose(0, 1), targets, *lengths, blank, "sum", zero_infinity=True
    )
    return total / len(targets)


def _load(model: str, job: Job) -> Pipeline:
    """As int8, so that the error rates are those that a user will get."""
    return load_pipeline(
        model, device="cpu", threads=torch.get_num_threads(), plain=True, progress=job.progress
    )


def _transcripts(pipeline: Pipeline, examples: Sequence[CtcExample], job: Job, seconds: float) -> list[str]:
    """Of as many as there is time for."""
    texts, deadline = [], time.monotonic() + seconds
    for done, example in enumerate(examples):
        job.progress("Validating", done, len(examples))
        samples = np.concatenate([*example.utterance.recording()])
        texts.append(Recognizer(pipeline).transcribe(samples, sample_rate=SAMPLE_RATE).text)
        if time.monotonic() > deadline:
            break
    return texts


def _wer(examples: Sequence[CtcExample], texts: list[str]) -> float:
    return word_error_rate([example.utterance.reference for example in examples[: len(texts)]], texts)
