"""The task `caption`: an attention decoder learns to describe a frozen ResNet's feature map."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from speechseq.errors import ModelError, SpeechseqError, cause_of
from speechseq.models.attention.decoder import AttentionDecoder, Decoded
from speechseq.models.attention.export import export_attention
from speechseq.seq2seq.captioner import TASK
from speechseq.seq2seq.images import read_image
from speechseq.seq2seq.resnet import MapStates, ResNet
from speechseq.seq2seq.subwords import END, Subwords
from speechseq.seq2seq.training.captioned_images import read_captioned
from speechseq.store.checkpoint import WEIGHTS
from speechseq.training.attention.decoder_tasks import VALIDATION_EVERY, DecoderConfig, accuracy
from speechseq.training.attention.losses import decoder_loss, padded_targets
from speechseq.training.batching import Batch, bucketed
from speechseq.training.job import Job
from speechseq.training.utterances import skip

DEFAULT_RESNET = "timm/resnet18.a1_in1k"
_PINNED = {DEFAULT_RESNET: "491b427b45c94c7fb0e78b5474cc919aff584bbf"}
_STEPS = 1500
_STAGES, _LARGEST_SIDE_PIXELS = 4, 1024
_PIXELS_AT_ONCE = 2**18


@dataclass(frozen=True, kw_only=True)
class CaptioningOptions(DecoderConfig):
    model: str = DEFAULT_RESNET
    stage: int = 3  # whose map is attended to
    image_size: int = 128
    width: int = 128
    vocabulary: int = 4000
    batch_tokens: int = 600
    learning_rate: float = 3e-3

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.stage > _STAGES or self.image_size > _LARGEST_SIDE_PIXELS:
            raise SpeechseqError(f"'stage' can be {_STAGES} at most, and 'image_size' {_LARGEST_SIDE_PIXELS}")
        if self.guided_alignment:
            raise SpeechseqError("images have no alignment, so 'guided_alignment' cannot be used")


def run(job: Job, options: CaptioningOptions) -> list[str]:
    if not options.data:
        raise SpeechseqError("give images with their captions, as --data MANIFEST")
    captioned = read_captioned(options.data)
    resnet = pretrained(options.model, options.stage).to(job.device)
    maps = _feature_maps(
        job, resnet, list(dict.fromkeys(image for image, _ in captioned)), options.image_size
    )
    if len(maps) < 2:
        raise SpeechseqError(f"{options.data}: training needs at least two readable images")
    held_out = set(list(maps)[::VALIDATION_EVERY])
    subwords = Subwords.learn(
        (text for image, text in captioned if image not in held_out), options.vocabulary
    )
    examples = [(image, subwords.tokens(text)) for image, text in captioned if image in maps]
    training = [example for example in examples if example[0] not in held_out]
    validation = [example for example in examples if example[0] in held_out]
    cells = len(next(iter(maps.values())))
    states = MapStates(cells, resnet.width, 2 * options.width)
    decoder = AttentionDecoder(2 * options.width, len(subwords), END, options)
    network = nn.ModuleList([states, decoder]).to(job.device)

    def forward(chosen: Sequence[tuple[Path, list[int]]]) -> tuple[Decoded, Tensor]:
        features = torch.stack([maps[image] for image, _ in chosen]).to(job.device).float()
        targets = padded_targets([tokens for _, tokens in chosen], END).to(job.device)
        return decoder(states(features), torch.full([len(chosen)], cells), targets), targets

    def loss_of(batch: Batch) -> Tensor:
        return decoder_loss(*forward([training[index] for index in batch.indices]), options)

    def validate() -> str:
        batches = bucketed([len(tokens) + 1 for _, tokens in validation], options.batch_tokens)
        return accuracy(forward([validation[index] for index in indices]) for indices in batches)

    optimizer = torch.optim.AdamW(network.parameters(), options.learning_rate, (0.9, 0.98), fused=True)
    lengths = [len(tokens) + 1 for _, tokens in training]
    job.fit(network, [optimizer], lengths, options.batch_tokens, loss_of, steps=_STEPS, validate=validate)
    if job.leads:
        example = torch.zeros(1, options.image_size, options.image_size, 3, dtype=torch.uint8)
        encoder, settings = nn.Sequential(resnet, states), {"image_size": options.image_size}
        export_attention(job.folder, TASK, encoder, example, decoder, subwords.tokenizer, settings)
    return [validate(), f"Use it with: speechseq caption --model {job.folder} IMAGE"]


def pretrained(model: str, stages: int) -> ResNet:
    """From a folder or a hub name."""
    from huggingface_hub import hf_hub_download

    try:
        folder = Path(model).expanduser()
        revision = _PINNED.get(model)
        weights = load_file(
            folder / WEIGHTS if folder.is_dir() else hf_hub_download(model, WEIGHTS, revision=revision)
        )
    except Exception as error:  # each version of the hub's client raises those of another HTTP library
        raise ModelError(f"model {model}: its {WEIGHTS} could not be had: {cause_of(error)}") from error
    try:
        return ResNet(weights, stages)
    except (KeyError, RuntimeError) as error:
        raise ModelError(f"model {model}: it is not a ResNet-18 or -34 like {DEFAULT_RESNET}") from error


def _feature_maps(job: Job, resnet: ResNet, images: Sequence[Path], size: int) -> dict[Path, Tensor]:
    maps: dict[Path, Tensor] = {}
    for first in range(0, len(images), count := max(_PIXELS_AT_ONCE // size**2, 1)):
        job.progress("Encoding", first, len(images))
        read = {}
        for image in images[first : first + count]:
            try:
                read[image] = torch.from_numpy(read_image(image, size))
            except SpeechseqError as error:
                skip(error)
        if read:
            with torch.autocast(job.device.type, job.half, enabled=job.half is not None):
                maps.update(
                    zip(read, resnet(torch.stack([*read.values()]).to(job.device)).cpu(), strict=True)
                )
    return maps
