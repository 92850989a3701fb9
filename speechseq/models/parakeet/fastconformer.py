"""FastConformer with a CTC head, in the form that runs fastest.

Batch norm, constant scales and the projection of relative positions are already folded into the
weights (see `weights.py`). Between layers, frames are rows of one matrix, so that each
projection is a single product that quantisation can replace.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from speechseq.models.parakeet.config import MAX_FRAMES, SUBSAMPLING, FastConformerConfig
from speechseq.runtime.layers import MASKED, FeedForward, Projection


class FrameLayout(NamedTuple):
    """What all layers need to know about the frames of one call."""

    is_audio: Tensor  # [batch, frames, 1]: 0 on padding
    key_bias: Tensor  # [batch, 1, 1, cached + frames]
    distances: Tensor  # rows of the position table
    after_end: Tensor  # zeros that the convolution sees past the last frame
    keep_attention: Tensor
    keep_convolution: Tensor


class Subsampler(nn.Module):
    def __init__(self, config: FastConformerConfig) -> None:
        super().__init__()
        channels = config.subsampler_channels
        self.first = nn.Conv2d(1, channels, 3, stride=2, padding=1)
        self.depthwise = nn.ModuleList(
            nn.Conv2d(channels, channels, 3, stride=2, padding=1, groups=channels) for _ in range(2)
        )
        self.pointwise = nn.ModuleList(nn.Conv2d(channels, channels, 1) for _ in range(2))
        self.out = Projection(channels * (config.mel_bands // SUBSAMPLING), config.width)

    def forward(self, features: Tensor, lengths: Tensor | None) -> Tensor:
        """[batch, mel frames, bands] to [batch, frames, bands / 8 * channels], before `out`."""
        image = self.first(features[:, None]).relu()
        for depthwise, pointwise in zip(self.depthwise, self.pointwise, strict=True):
            if lengths is not None:
                lengths = (lengths + 1) // 2
                image = image * _within(lengths, image.shape[2])[:, None, :, None]
            image = pointwise(depthwise(image)).relu()
        flat: Tensor = image.permute(0, 2, 3, 1).flatten(2)
        return flat


class RelativeAttention(nn.Module):
    """Self-attention with Transformer-XL's relative positions, over cached and new frames."""

    def __init__(self, config: FastConformerConfig) -> None:
        super().__init__()
        self.heads, self.head_width = config.heads, config.head_width
        self.norm = nn.LayerNorm(config.width)
        self.query_key_value = Projection(config.width, 3 * config.width)
        self.position_bias = nn.Parameter(torch.zeros(config.heads, 1, config.head_width))
        # Row r is for a key that lies MAX_FRAMES - r frames before the query.
        self.positions = nn.Parameter(torch.randn(config.heads, 2 * MAX_FRAMES, config.head_width) * 0.02)
        self.out = Projection(config.width, config.width)

    def forward(
        self, rows: Tensor, old_keys: Tensor, old_values: Tensor, layout: FrameLayout
    ) -> tuple[Tensor, Tensor, Tensor]:
        batch, frames, _ = layout.is_audio.shape
        projected = self.query_key_value(self.norm(rows)).view(batch, frames, 3 * self.heads, self.head_width)
        queries, keys, values = projected.transpose(1, 2).split(self.heads, dim=1)
        keys, values = torch.cat([old_keys, keys], dim=2), torch.cat([old_values, values], dim=2)
        positions = self.positions.index_select(1, layout.distances)
        by_distance = (queries + self.position_bias) @ positions.transpose(1, 2)
        bias = _by_key(by_distance) + layout.key_bias
        mixed = functional.scaled_dot_product_attention(queries, keys, values, bias, scale=1.0)
        return (
            self.out(mixed.transpose(1, 2).reshape(-1, self.heads * self.head_width)),
            keys.index_select(2, layout.keep_attention),
            values.index_select(2, layout.keep_attention),
        )


class Convolution(nn.Module):
    def __init__(self, config: FastConformerConfig) -> None:
        super().__init__()
        self.width = config.width
        self.norm = nn.LayerNorm(config.width)
        self.up = Projection(config.width, 2 * config.width)
        # Two-dimensional because only that has fast channels-last kernels.
        self.depthwise = nn.Conv2d(config.width, config.width, (1, config.kernel), groups=config.width)
        self.down = Projection(config.width, config.width)

    def forward(self, rows: Tensor, earlier: Tensor, layout: FrameLayout) -> tuple[Tensor, Tensor]:
        batch, frames, _ = layout.is_audio.shape
        gated = functional.glu(self.up(self.norm(rows))).view(batch, frames, self.width) * layout.is_audio
        joined = torch.cat([earlier, gated, layout.after_end], dim=1)
        filtered = self.depthwise(joined[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        change = self.down(functional.silu(filtered.reshape(-1, self.width)))
        return change, joined.index_select(1, layout.keep_convolution)


class ConformerBlock(nn.Module):
    def __init__(self, config: FastConformerConfig) -> None:
        super().__init__()
        self.before = FeedForward(config.width, config.feed_forward_width, functional.silu)
        self.attention = RelativeAttention(config)
        self.convolution = Convolution(config)
        self.after = FeedForward(config.width, config.feed_forward_width, functional.silu)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, rows: Tensor, state: list[Tensor], layout: FrameLayout) -> tuple[Tensor, list[Tensor]]:
        keys, values, earlier = state
        rows = rows + self.before(rows)
        change, keys, values = self.attention(rows, keys, values, layout)
        rows = rows + change
        change, earlier = self.convolution(rows, earlier, layout)
        rows = rows + change
        return self.norm(rows + self.after(rows)), [keys, values, earlier]


class FastConformerCtc(nn.Module):
    def __init__(self, config: FastConformerConfig) -> None:
        super().__init__()
        self.config = config
        self.subsampler = Subsampler(config)
        self.blocks = nn.ModuleList(ConformerBlock(config) for _ in range(config.layers))
        self.head = Projection(config.width, config.outputs)

    def forward(
        self,
        features: Tensor,
        lengths: Tensor,
        frames: Tensor,
        advance: Tensor,
        keep: Tensor,
        state: list[Tensor],
        whole_frames: bool = True,
        **given: Tensor,
    ) -> tuple[Tensor, list[Tensor]]:
        """Log-probabilities [batch, frames, tokens], and the state for a stream's next step.

        For a transducer, the head gives what its joint layer takes in place of log-probabilities.

        features: [batch, mel frames, bands], zero past each item's length.
        lengths: each item's mel frames.
        frames: which subsampled frames to encode. A stream leaves out the first, which it sends only
            so that the subsampler sees what came before the second.
        advance: how many of those frames the next step will start after.
        keep: which of the cached and new frames the next step will attend to.
        state: as `FastConformerConfig.state_shapes` lists it.
        whole_frames: promises that lengths are multiples of 8. Then no padding reaches a real frame
            through the subsampler, and its large activations need no mask.
        given: fields of the `FrameLayout`, in place of those that follow from the rest.
        """
        subsampled = self.subsampler(features, None if whole_frames else lengths).index_select(1, frames)
        rows = self.subsampler.out(subsampled.flatten(0, 1))
        is_audio = (frames * SUBSAMPLING < lengths[:, None]).to(rows.dtype)
        cached = state[0].shape[2]
        layout = FrameLayout(
            is_audio=is_audio[:, :, None],
            key_bias=functional.pad((1 - is_audio) * MASKED, (cached, 0))[:, None, None],
            distances=torch.arange(-cached - frames.shape[0], frames.shape[0], device=rows.device)
            + MAX_FRAMES,
            after_end=torch.zeros_like(state[2]),
            keep_attention=keep,
            keep_convolution=advance + torch.arange(self.config.kernel // 2, device=rows.device),
        )._replace(**given)
        next_state: list[Tensor] = []
        for index, block in enumerate(self.blocks):
            rows, kept = block(rows, state[3 * index : 3 * index + 3], layout)
            next_state += kept
        outputs = self.head(rows).float()
        if self.config.has_ctc_head:
            outputs = outputs.log_softmax(-1)
        return outputs.view(features.shape[0], frames.shape[0], self.config.outputs), next_state


class FastConformerOnCard(FastConformerCtc):
    """For batches whose items each have their own past. `card_graph.py` does the same to an ONNX graph."""

    def forward(  # type: ignore[override]
        self,
        features: Tensor,
        lengths: Tensor,
        frames: Tensor,
        past: Tensor,
        recent: Tensor,
        key_bias: Tensor,
        keep: Tensor,
        keep_convolution: Tensor,
        top: Tensor,
        rows: Tensor,
        row_counts: Tensor,
        memories: list[Tensor],
    ) -> tuple[Tensor, Tensor, Tensor, list[Tensor]]:
        """Log-probabilities, the `top` best of each frame with their tokens, and the next memories.

        memories: [frames, 3 * layers, width], with each layer's key, value and input to the convolution.
            A row of zeros, and then they in turn, make up a table.
        past, recent: [batch, frames]: the table's rows that attention and the convolution look back on.
        key_bias: [batch, past and new frames]: masks the padding.
        keep, keep_convolution: the new frames that join the table, counted from the first that each sees.
        rows, row_counts: of the table after that, for one next memory after another.
        """
        config = self.config
        table = torch.cat([features.new_zeros(1, 3 * config.layers, config.width), *memories])
        by_head = torch.unflatten(table[past], 3, (config.heads, config.head_width)).permute(2, 0, 3, 1, 4)
        state = [table[recent, at] if at % 3 == 2 else by_head[at] for at in range(3 * config.layers)]
        given = {"key_bias": key_bias[:, None, None], "keep_convolution": keep_convolution}
        outputs, state = super().forward(features, lengths, frames, frames[0], keep, state, True, **given)
        new = [part if part.ndim == 3 else part.transpose(1, 2).flatten(2) for part in state]
        table = torch.cat([table, torch.stack(new, dim=2).flatten(0, 1)])
        best, tokens = outputs.topk(int(top))
        return outputs, best, tokens, [table[own] for own in torch.split(rows, row_counts.tolist())]


def _within(lengths: Tensor, size: int) -> Tensor:
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def _by_key(by_distance: Tensor) -> Tensor:
    """Scores [.., queries, queries + keys] by distance, to [.., queries, keys].

    Each row has to start one column further left than the one above, which is what reading the
    same memory with rows one shorter does.
    """
    batch, heads, queries, columns = by_distance.shape
    flat = by_distance.reshape(batch, heads, -1)[:, :, queries:]
    return flat.reshape(batch, heads, queries, columns - 1)[..., : columns - queries]
