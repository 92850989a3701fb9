"""Runs Whisper's two graphs. It holds no state of any audio, so threads share one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speechseq.arrays import Floats
from speechseq.models.engines import Engine
from speechseq.models.whisper.config import WhisperConfig


class DecoderCache(NamedTuple):
    """What the decoder has heard, and the tokens that it has been given so far."""

    memory: dict[str, Any]
    past: Sequence[NDArray[Any]]


class WhisperRunner:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.config: WhisperConfig = engine.config
        self._encoder, self._decoder = engine.open("model"), engine.open("decoder")
        self._past_names, self._outputs = self.config.names("past"), ["log_probs", *self.config.names("next")]

    def encode(self, features: Floats) -> DecoderCache:
        memory = map(self._decoder.resident, self._encoder.run({"features": features}))
        nothing = np.zeros((1, self.config.heads, 0, self.config.head_width), np.float32)
        return DecoderCache(
            dict(zip(self.config.names("memory"), memory, strict=True)), [nothing] * len(self._past_names)
        )

    def decode(
        self, context: DecoderCache, tokens: ArrayLike, wanted: ArrayLike, parents: ArrayLike = (0,)
    ) -> tuple[Floats, DecoderCache]:
        """See `WhisperDecoder.forward`. One sequence may be given flat."""
        log_probs, *past = self._decoder.run(self._inputs(context, tokens, wanted, parents), self._outputs)
        return log_probs.astype(np.float32, copy=False), DecoderCache(context.memory, past)

    def attention(
        self, context: DecoderCache, tokens: Sequence[int], heads: Sequence[tuple[int, int]]
    ) -> Floats:
        """[heads, tokens, steps of audio], for heads given as layer and number."""
        layers = sorted({layer for layer, _ in heads})
        weights = self._decoder.run(
            self._inputs(context, tokens, [0], [0]), [f"attention.{n}" for n in layers]
        )
        return np.stack([weights[layers.index(layer)][head] for layer, head in heads]).astype(np.float32)

    def _inputs(
        self, context: DecoderCache, tokens: ArrayLike, wanted: ArrayLike, parents: ArrayLike
    ) -> dict[str, Any]:
        indices = {"tokens": np.atleast_2d(tokens), "wanted": wanted, "parents": parents}
        past = dict(zip(self._past_names, context.past, strict=True))
        return {name: np.asarray(value, np.int64) for name, value in indices.items()} | past | context.memory
