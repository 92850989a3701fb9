"""A ResNet of basic blocks (18 or 34 layers) without its classifier, named as its checkpoints are."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of ImageNet


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        stride = width // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, width, 3, stride, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.extend([nn.Conv2d(inputs, width, 1, stride, bias=False), nn.BatchNorm2d(width)])

    def forward(self, image: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(image)).relu()))
        return functional.relu(change + self.downsample(image))


class ResNet(nn.Module):
    """Only its first `stages` of four. Each halves the map and doubles its width."""

    def __init__(self, weights: Mapping[str, Tensor], stages: int) -> None:
        super().__init__()
        self.width = len(weights["conv1.weight"])
        self.conv1, self.bn1 = nn.Conv2d(3, self.width, 7, 2, 3, bias=False), nn.BatchNorm2d(self.width)
        self.stages = [f"layer{number + 1}" for number in range(stages)]
        for number, stage in enumerate(self.stages):
            inputs, self.width = self.width, self.width * (2 if number else 1)
            blocks = [BasicBlock(inputs, self.width)]
            while f"{stage}.{len(blocks)}.conv1.weight" in weights:
                blocks.append(BasicBlock(self.width, self.width))
            self.add_module(stage, nn.Sequential(*blocks))
        kept = ("conv1.", "bn1.", *self.stages)
        self.load_state_dict({name: weight for name, weight in weights.items() if name.startswith(kept)})
        self.eval().requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        """From bytes, [batch, height, width, RGB], to the feature map row by row, [batch, cells, width]."""
        mean, spread = (torch.tensor(values, device=pixels.device) for values in (_MEAN, _SPREAD))
        image = ((pixels.float() / 255 - mean) / spread).permute(0, 3, 1, 2)
        image = functional.max_pool2d(self.bn1(self.conv1(image)).relu(), 3, 2, 1)
        for stage in self.stages:
            image = self.get_submodule(stage)(image)
        return image.flatten(2).transpose(1, 2)


class MapStates(nn.Module):
    """Each cell of a feature map with its place, which a convolution does not know."""

    def __init__(self, cells: int, inputs: int, width: int) -> None:
        super().__init__()
        self.norm, self.projection = nn.LayerNorm(inputs), nn.Linear(inputs, width)
        self.register_buffer("places", torch.cartesian_prod(*[torch.linspace(-2, 2, round(cells**0.5))] * 2))
        self.placing = nn.Linear(2, width)

    def forward(self, features: Tensor) -> Tensor:
        return functional.gelu(self.projection(self.norm(features)) + self.placing(self.places))
