"""Runs the torch definition directly: the reference for exports, and a GPU path."""

from collections.abc import Sequence
from typing import Any

import torch

from speechseq.arrays import Floats
from speechseq.models.parakeet.config import FastConformerConfig
from speechseq.models.parakeet.fastconformer import FastConformerCtc
from speechseq.models.parakeet.runner import GPU_BATCH_FRAMES, Call, Runner
from speechseq.models.parakeet.weights import parakeet_weights
from speechseq.store.checkpoint import Checkpoint


def load_network(
    checkpoint: Checkpoint, device: str = "cpu", dtype: torch.dtype = torch.float32
) -> FastConformerCtc:
    sizes = checkpoint.sizes
    assert isinstance(sizes, FastConformerConfig)
    with torch.device("meta"):
        network = FastConformerCtc(sizes)
    arrays = parakeet_weights(checkpoint, sizes, for_float16=dtype == torch.float16)["model"]
    weights = {name: torch.from_numpy(array).to(device, dtype).contiguous() for name, array in arrays}
    network.load_state_dict(weights, assign=True)
    return network.eval()


def half_precision() -> torch.dtype:
    """bfloat16, except on cards from before Ampere, which only emulate it."""
    return torch.bfloat16 if torch.cuda.get_device_capability()[0] >= 8 else torch.float16


class TorchRunner(Runner):
    def __init__(self, network: FastConformerCtc) -> None:
        self.sizes = network.sizes
        self._network = network
        self._device, self._dtype = network.head.weight.device, network.head.weight.dtype
        self.batch_frames = GPU_BATCH_FRAMES if self._device.type == "cuda" else 0

    @torch.inference_mode()
    def _run(self, call: Call, state: Sequence[Any] | None) -> tuple[Floats, Sequence[Any]]:
        features, *indices = (torch.from_numpy(array).to(self._device) for array in call)
        if state is None:
            shapes = self.sizes.state_shapes(batch=len(features)).values()
            state = [torch.zeros(shape, device=self._device, dtype=self._dtype) for shape in shapes]
        log_probs, next_state = self._network(features.to(self._dtype), *indices, list(state))
        return self._to_numpy(log_probs), next_state

    def _to_numpy(self, tensor: Any) -> Floats:
        array: Floats = tensor.float().cpu().numpy()
        return array
