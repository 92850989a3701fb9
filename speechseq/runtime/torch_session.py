"""One graph of a checkpoint, run by torch in float32."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from numpy.typing import NDArray

from speechseq.models.signatures import Input, signature_of
from speechseq.models.weights import weights_of
from speechseq.runtime.session import Session
from speechseq.store.checkpoint import Checkpoint


class TorchSession(Session):
    def __init__(self, checkpoint: Checkpoint, graph: str, device: str = "cpu") -> None:
        with torch.device("meta"):
            self._network, self._inputs, self._outputs = signature_of(checkpoint.sizes, graph)
        self._device = device
        weights = {name: self.resident(array).contiguous() for name, array in weights_of(checkpoint)[graph]}
        self._network.load_state_dict(weights, assign=True)

    @torch.inference_mode()
    def run(self, inputs: Mapping[str, Any], outputs: Sequence[str] | None = None) -> list[NDArray[Any]]:
        def value(given: Input | list[Input]) -> Any:
            return self.resident(inputs[given.name]) if isinstance(given, Input) else list(map(value, given))

        results = self._network(*map(value, self._inputs))
        flat = [tensor for part in results for tensor in (part if isinstance(part, list) else [part])]
        return [flat[self._outputs.index(name)].cpu().numpy() for name in outputs or self._outputs]

    def resident(self, array: NDArray[Any]) -> Any:
        return torch.as_tensor(array, device=self._device)
