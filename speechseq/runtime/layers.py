"""Torch layers that export to ONNX Runtime's fastest operators."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

# Removes a key from the softmax, and still fits half precision.
MASKED = -1e4


class Projection(nn.Module):
    """A linear layer whose weight is [inputs, outputs], as ONNX Runtime's int8 product needs it."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(inputs, outputs) * inputs**-0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.addmm(self.bias, rows, self.weight)


class FeedForward(nn.Module):
    """With its layer norm before it, and without the residual."""

    def __init__(self, width: int, inner_width: int, activation: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.norm, self._activation = nn.LayerNorm(width), activation
        self.up, self.down = Projection(width, inner_width), Projection(inner_width, width)

    def forward(self, rows: Tensor) -> Tensor:
        change: Tensor = self.down(self._activation(self.up(self.norm(rows))))
        return change


def attend(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    """Each is [1, steps, width], with the heads side by side. Queries come scaled."""
    if torch.onnx.is_in_onnx_export():
        # ONNX Runtime's own operator never holds a whole matrix of scores.
        return torch.onnx.ops.symbolic(
            "com.microsoft::MultiHeadAttention",
            (queries, keys, values),
            {"num_heads": heads, "scale": 1.0},
            dtype=queries.dtype,
            shape=queries.shape,
            version=1,
        )
    by_head = [part.reshape(1, part.shape[1], heads, -1).transpose(1, 2) for part in (queries, keys, values)]
    return (
        functional.scaled_dot_product_attention(by_head[0], by_head[1], by_head[2], scale=1.0)
        .transpose(1, 2)
        .flatten(2)
    )
