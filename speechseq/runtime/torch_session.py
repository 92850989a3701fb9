"""One graph, run by torch: the reference for exports, and a GPU path."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from numpy.typing import NDArray

from speechseq.arrays import Floats
from speechseq.runtime.session import Session, reporting_card_errors
from speechseq.runtime.signature import Input, Signature


def half_precision() -> torch.dtype:
    """bfloat16, except on cards from before Ampere, which only emulate it."""
    return torch.bfloat16 if torch.cuda.get_device_capability()[0] >= 8 else torch.float16


def assign_weights(
    network: torch.nn.Module, weights: Iterable[tuple[str, Floats]], device: str, dtype: torch.dtype
) -> None:
    """For a network that was built on the meta device, and so takes no memory yet."""
    tensors = {name: torch.from_numpy(array).to(device, dtype).contiguous() for name, array in weights}
    network.load_state_dict(tensors, assign=True)
    network.eval()


class TorchSession(Session):
    def __init__(self, signature: Signature) -> None:
        """It runs where the network's weights are, and at their precision."""
        self._network, self._inputs, self._outputs = signature
        weight = next(self._network.parameters())
        self._device, self._dtype = weight.device, weight.dtype
        self._is_on_card = weight.is_cuda

    def run(self, inputs: Mapping[str, Any], outputs: Sequence[str] | None = None) -> list[NDArray[Any]]:
        return list(map(self.fetch, self.run_resident(inputs, outputs or self._outputs)))

    @torch.inference_mode()
    def run_resident(self, inputs: Mapping[str, Any], outputs: Sequence[str]) -> list[Any]:
        def value(given: Input | list[Input]) -> Any:
            if isinstance(given, Input):
                return self.resident(inputs[given.name])
            return [value(one) for one in given if one.name in inputs]  # a list may be given in part

        arguments = list(map(value, self._inputs))
        with reporting_card_errors(self._is_on_card):
            results = self._network(*arguments)
        parts = [results] if isinstance(results, torch.Tensor) else results
        flat = [tensor for part in parts for tensor in (part if isinstance(part, list) else [part])]
        by_name = dict(zip(self._outputs, flat, strict=False))
        return [by_name[name] for name in outputs]

    def resident(self, array: NDArray[Any]) -> Any:
        with reporting_card_errors(self._is_on_card):
            tensor = torch.as_tensor(array, device=self._device)
            return tensor.to(self._dtype) if tensor.is_floating_point() else tensor

    def fetch(self, resident: Any) -> Floats:
        with reporting_card_errors(self._is_on_card):
            array: Floats = resident.float().cpu().numpy()
        return array
