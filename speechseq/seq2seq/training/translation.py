"""The task `translate`: a translator from pairs of sentences."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

from speechseq.errors import SpeechseqError
from speechseq.models.attention.decoder import Decoded
from speechseq.models.attention.export import export_attention
from speechseq.seq2seq.subwords import END, Subwords
from speechseq.seq2seq.training.sentence_pairs import Example, examples_of, read_pairs
from speechseq.seq2seq.translator import SOURCE_TOKENIZER, TASK
from speechseq.seq2seq.translator_network import TranslationNetwork
from speechseq.training.attention.decoder_tasks import DecoderConfig
from speechseq.training.attention.losses import LossWeights, decoder_loss, padded_targets, symmetry
from speechseq.training.batching import Batch, bucketed
from speechseq.training.job import Job
from speechseq.training.muon import muon_and_adam

OPPOSITE = "opposite"  # the folder of the other direction, inside the model's
_EPOCHS, _FEWEST_STEPS = 8, 300
_NEED_ATTENTION = ("position_bias", "guided_alignment", "coverage", "fertility", "symmetry")


@dataclass(frozen=True, kw_only=True)
class TranslatorOptions(DecoderConfig):
    SUMS_UP_SOURCE = True

    dropout: float = 0.2
    reverse_source: bool = False
    symmetry: float = 0.0
    batch_tokens: int = 2000
    learning_rate: float = 0.005

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.context == "none" and (keys := [key for key in _NEED_ATTENTION if getattr(self, key)]):
            raise SpeechseqError(f'{keys[0]!r} needs attention, so it cannot go with context = "none"')
        if self.reverse_source and self.context != "none":
            raise SpeechseqError("'reverse_source' goes only with context = \"none\"")


@dataclass(frozen=True, kw_only=True)
class TranslationTaskOptions(TranslatorOptions):
    target: Path | None = None
    alignment: Path | None = None
    validation_data: Path | None = None
    validation_target: Path | None = None
    vocabulary: int = 4000


class Corpus(NamedTuple):
    sources: Subwords
    targets: Subwords
    training: Sequence[Example]
    validation: Sequence[Example]


def run(job: Job, options: TranslationTaskOptions) -> list[str]:
    if not options.data or not options.target:
        raise SpeechseqError("translate needs 'data' and 'target' in --config: files with a sentence a line")
    for first, second in ("alignment", "guided_alignment"), ("validation_data", "validation_target"):
        if bool(getattr(options, first)) != bool(getattr(options, second)):
            raise SpeechseqError(f"{first!r} and {second!r} go together; set both or neither")
    pairs = read_pairs(options.data, options.target, options.alignment)
    sources = Subwords.learn((pair.source for pair in pairs), options.vocabulary)
    targets = Subwords.learn((pair.target for pair in pairs), options.vocabulary)
    held_out = []
    if options.validation_data and options.validation_target:
        held_out = examples_of(
            read_pairs(options.validation_data, options.validation_target), sources, targets
        )
    corpus = Corpus(sources, targets, examples_of(pairs, sources, targets), held_out)
    networks = fit(job, options, corpus)
    if job.leads:
        export(job.folder, networks, options, corpus)
    said = [_validated(networks[0], held_out, options).capitalize()] if held_out else []
    return [*said, f"Use it with: speechseq translate FILE --model {job.folder}"]


def fit(job: Job, options: TranslatorOptions, corpus: Corpus) -> list[TranslationNetwork]:
    """With symmetry, a second network for the opposite direction."""
    sizes = len(corpus.sources), len(corpus.targets)
    networks = [TranslationNetwork(*sizes, END, options)]
    if options.symmetry:
        networks.append(TranslationNetwork(sizes[1], sizes[0], END, options))
    both = nn.ModuleList(networks).to(job.device)

    def loss_of(batch: Batch) -> Tensor:
        examples = [corpus.training[index] for index in batch.indices]
        loss, decoded = _loss(networks[0], examples, options)
        if options.symmetry:
            other, opposite = _loss(networks[1], [example.opposite() for example in examples], options)
            reward = symmetry(decoded.weights, opposite.weights) / len(decoded.logits)
            loss = loss + other - options.symmetry * reward
        return loss

    lengths = _lengths(corpus.training)
    job.fit(
        both,
        muon_and_adam(both, options.learning_rate, job.half),
        lengths,
        options.batch_tokens,
        loss_of,
        steps=max(_EPOCHS * sum(lengths) // options.batch_tokens, _FEWEST_STEPS),
        validate=(lambda: _validated(networks[0], corpus.validation, options)) if corpus.validation else None,
    )
    return networks


def export(
    folder: Path, networks: Sequence[TranslationNetwork], options: TranslatorOptions, corpus: Corpus
) -> None:
    settings = {"context": options.context, "reverse_source": options.reverse_source}
    example = torch.zeros(1, 3, dtype=torch.int64)
    ways = (folder, corpus.sources, corpus.targets), (folder / OPPOSITE, corpus.targets, corpus.sources)
    for network, (path, sources, targets) in zip(networks, ways, strict=False):
        files = {SOURCE_TOKENIZER: sources.tokenizer.to_str().encode()}
        export_attention(
            path, TASK, network.encoder, example, network.decoder, targets.tokenizer, settings, files
        )


def teacher_forced(
    network: TranslationNetwork, examples: Sequence[Example], reverse_source: bool = False
) -> tuple[Decoded, Tensor]:
    """Also the padded targets. A source has an end token too, so that the two directions' maps match."""
    device = network.decoder.bias.device
    sources = padded_targets([e.source[::-1] if reverse_source else e.source for e in examples], END)
    targets = padded_targets([example.target for example in examples], END).to(device)
    return network(sources.to(device), targets), targets


def alignment_of(examples: Sequence[Example], like: Tensor) -> Tensor:
    """1 for each link, [batch, target, source]."""
    alignment = torch.zeros_like(like)
    if cells := [(row, j, i) for row, example in enumerate(examples) for i, j in example.links]:
        alignment[torch.tensor(cells).unbind(1)] = 1
    return alignment


def _loss(
    network: TranslationNetwork, examples: Sequence[Example], options: TranslatorOptions
) -> tuple[Tensor, Decoded]:
    decoded, targets = teacher_forced(network, examples, options.reverse_source)
    alignment = alignment_of(examples, decoded.weights) if options.guided_alignment else None
    return decoder_loss(decoded, targets, options, alignment), decoded


@torch.no_grad()
def _validated(network: TranslationNetwork, examples: Sequence[Example], options: TranslatorOptions) -> str:
    total, tokens = 0.0, 0
    for batch in bucketed(_lengths(examples), options.batch_tokens):
        decoded, targets = teacher_forced(network, [examples[i] for i in batch], options.reverse_source)
        total += len(decoded.logits) * decoder_loss(decoded, targets, LossWeights(label_smoothing=0)).item()
        tokens += len(decoded.logits)
    return f"validation perplexity {math.exp(min(total / tokens, 50)):.2f}"


def _lengths(examples: Sequence[Example]) -> list[int]:
    return [max(len(example.source), len(example.target)) + 1 for example in examples]
