"""The task `attention`: an attention decoder learns to read the frozen recogniser's states."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, models
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from speechseq.defaults import DEFAULT_MODEL
from speechseq.errors import SpeechseqError
from speechseq.evaluation.datasets import read_dataset
from speechseq.models.attention.decoder import Context, Decoded
from speechseq.models.attention.export import export_attention
from speechseq.models.attention.model import TASK, numbered_tokens
from speechseq.models.attention.network import PLACE_WIDTH, SILENT, AttentionRecognizer
from speechseq.models.protocol import FrameModel
from speechseq.pipeline.loading import load_pipeline
from speechseq.training.attention.aligned_speech import Aligned, aligned_chunks
from speechseq.training.attention.decoder_tasks import VALIDATION_EVERY, DecoderConfig, accuracy
from speechseq.training.attention.losses import decoder_loss, padded_targets
from speechseq.training.batching import Batch, bucketed
from speechseq.training.job import Job
from speechseq.training.utterances import skip

_STEPS = 400
_SHORTEST_PART_FRAMES = 20


@dataclass(frozen=True, kw_only=True)
class AttentionTaskOptions(DecoderConfig):
    MAY_BE_ZERO = ("dropout", "label_smoothing", "guided_alignment", "ctc")

    model: str = DEFAULT_MODEL
    width: int = 160
    context: Context = "general"
    dropout: float = 0.0
    guided_alignment: float = 1.0
    ctc: float = 0.3  # the weight of the CTC loss, beside 1 for the decoder's
    batch_frames: int = 1500
    learning_rate: float = 1e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width <= PLACE_WIDTH:
            raise SpeechseqError(f"'width' must be above {PLACE_WIDTH}, not {self.width}")


def run(job: Job, options: AttentionTaskOptions) -> list[str]:
    model, training, validation = _examples(job, options)
    tokens, blank = len(model.vocabulary.spellings), model.vocabulary.blank
    network = AttentionRecognizer(tokens, blank, options).to(job.device)

    def loss_of(batch: Batch) -> Tensor:
        return joint_loss(
            network, _parts([training[index] for index in batch.indices], batch.random), options
        )

    def validate() -> str:
        batches = bucketed([len(example.states) for example in validation], options.batch_frames)
        return accuracy(_forward(network, [validation[i] for i in indices])[:2] for indices in batches)

    # The score is a sum over the whole width, so the same step would move it far more than anything else.
    keys = list(network.decoder.attention.key.parameters())
    others = [weight for weight in network.parameters() if all(weight is not key for key in keys)]
    groups: list[dict[str, Any]] = [{"params": others}, {"params": keys, "lr": options.learning_rate / 10}]
    optimizer = torch.optim.AdamW(groups, options.learning_rate, (0.9, 0.98), fused=True)
    lengths = [len(example.states) for example in training]
    job.fit(network, [optimizer], lengths, options.batch_frames, loss_of, steps=_STEPS, validate=validate)
    if job.leads:
        base = Path(name := model.name)
        settings = {"model": os.fspath(base.resolve()) if base.is_dir() else name}
        tokenizer = Tokenizer(models.WordLevel(numbered_tokens(model.vocabulary)))
        example = torch.zeros(1, 5, tokens)
        export_attention(job.folder, TASK, network.encoder, example, network.decoder, tokenizer, settings)
    return [validate(), f"Use it with: speechseq transcribe --model {job.folder} FILE"]


def joint_loss(
    network: AttentionRecognizer, examples: Sequence[Aligned], options: AttentionTaskOptions
) -> Tensor:
    decoded, targets, ctc = _forward(network, examples)
    alignment = torch.zeros(decoded.weights.shape)
    for rows, marks in zip(alignment, map(Aligned.alignment, examples), strict=True):
        rows[: marks.shape[0], : marks.shape[1]] = torch.from_numpy(marks)
    frames, counts = torch.tensor([(len(e.states), len(e.tokens)) for e in examples]).unbind(1)
    ctc_loss = functional.ctc_loss(
        ctc.transpose(0, 1), targets.clamp(min=0), frames, counts, network.decoder.end, "sum", True
    )
    attention_loss = decoder_loss(decoded, targets, options, alignment.to(targets.device))
    return attention_loss + options.ctc * ctc_loss / len(decoded.logits)


def _forward(network: AttentionRecognizer, examples: Sequence[Aligned]) -> tuple[Decoded, Tensor, Tensor]:
    device = network.decoder.bias.device
    log_probs = pad_sequence([torch.from_numpy(example.log_probs) for example in examples], True, SILENT)
    lengths = torch.tensor([len(example.states) for example in examples])
    targets = padded_targets([example.tokens for example in examples], network.decoder.end).to(device)
    decoded, ctc = network(log_probs.to(device).float(), lengths, targets)
    return decoded, targets, ctc


def _parts(examples: list[Aligned], random: np.random.Generator) -> list[Aligned]:
    """Stretches of one random length, or a decoder would learn so few sentences by heart."""
    longest = max(len(example.states) for example in examples)
    length = max(int(random.uniform(0, 1.25) * longest), _SHORTEST_PART_FRAMES)
    starts = random.integers([max(len(example.states) - length, 0) + 1 for example in examples])
    return [example.part(start, start + length) for example, start in zip(examples, starts, strict=True)]


def _examples(job: Job, options: AttentionTaskOptions) -> tuple[FrameModel, list[Aligned], list[Aligned]]:
    if not options.data:
        raise SpeechseqError("give recordings with their text, as --data MANIFEST")
    utterances = read_dataset(options.data, skip=skip)
    threads = torch.get_num_threads()
    loaded = load_pipeline(
        options.model, device=options.device, threads=threads, progress=job.progress, plain=True
    ).model
    if (model := loaded.ctc("carry an attention decoder")) is not loaded:
        raise SpeechseqError(f"{options.model} is not a CTC model; use --model {DEFAULT_MODEL}")
    usable = []
    for done, utterance in enumerate(utterances):
        job.progress("Encoding", done, len(utterances))
        if chunks := list(aligned_chunks(model, utterance)):
            usable.append(chunks)
    if len(usable) < 2:
        raise SpeechseqError(f"{options.data}: training needs at least two usable recordings")
    training = [chunk for index, chunks in enumerate(usable) if index % VALIDATION_EVERY for chunk in chunks]
    return model, training, [chunk for chunks in usable[::VALIDATION_EVERY] for chunk in chunks]
