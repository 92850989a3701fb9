"""A Whisper checkpoint as the parameters of our networks."""

from speechseq.models.whisper.config import WhisperConfig
from speechseq.store.checkpoint import Checkpoint, Weights


def whisper_weights(
    checkpoint: Checkpoint, config: WhisperConfig, for_float16: bool = False
) -> dict[str, Weights]:
    return {"model": _encoder(checkpoint, config), "decoder": _decoder(checkpoint, config)}


def _encoder(checkpoint: Checkpoint, config: WhisperConfig) -> Weights:
    yield from checkpoint.copy("first", "model.encoder.conv1")
    yield from checkpoint.copy("second", "model.encoder.conv2")
    yield from _stack(checkpoint, config, "model.encoder", config.layers)
    for layer in range(config.decoder_layers):
        theirs = f"model.decoder.layers.{layer}.encoder_attn"
        yield from checkpoint.projection(f"memories.{layer}", f"{theirs}.k_proj", f"{theirs}.v_proj")


def _decoder(checkpoint: Checkpoint, config: WhisperConfig) -> Weights:
    yield "embedding.weight", checkpoint.tensor("model.decoder.embed_tokens.weight")
    yield from _stack(checkpoint, config, "model.decoder", config.decoder_layers)
    for layer in range(config.decoder_layers):
        theirs = f"model.decoder.layers.{layer}.encoder_attn"
        yield from _attention(checkpoint, config, f"blocks.{layer}.listening", theirs, "q")
    yield from checkpoint.projection("vocabulary", "model.decoder.embed_tokens")


def _stack(checkpoint: Checkpoint, config: WhisperConfig, prefix: str, layers: int) -> Weights:
    yield "positions", checkpoint.tensor(f"{prefix}.embed_positions.weight")
    for layer in range(layers):
        ours, theirs = f"blocks.{layer}", f"{prefix}.layers.{layer}"
        yield from _attention(checkpoint, config, f"{ours}.attention", f"{theirs}.self_attn", "qkv")
        yield from checkpoint.copy(f"{ours}.feed_forward.norm", f"{theirs}.final_layer_norm")
        yield from checkpoint.projection(f"{ours}.feed_forward.up", f"{theirs}.fc1")
        yield from checkpoint.projection(f"{ours}.feed_forward.down", f"{theirs}.fc2")
    yield from checkpoint.copy("norm", f"{prefix}.layer_norm")


def _attention(checkpoint: Checkpoint, config: WhisperConfig, ours: str, theirs: str, parts: str) -> Weights:
    yield from checkpoint.copy(f"{ours}.norm", f"{theirs}_layer_norm")
    inputs = (f"{theirs}.{part}_proj" for part in parts)
    yield from checkpoint.projection(f"{ours}.into", *inputs, scale=config.head_width**-0.5)
    yield from checkpoint.projection(f"{ours}.out", f"{theirs}.out_proj")
