"""How the model learns the order of tokens (section 3.5), and T5's way of doing it."""

import math

import torch
from torch import Tensor, nn

from tolka_model.transformer.spec import Spec


def sinusoids(spec: Spec) -> Tensor:
    """[max_positions, width]: the sine and the cosine of position / 10000^(2i / width)."""
    half = spec.width // 2
    steps = half - 1 if spec.positions == "halves_inclusive" else half
    frequency = 10000 ** -(torch.arange(half, dtype=torch.float64, device="cpu") / steps)
    position = torch.arange(spec.max_positions, device="cpu") + spec.position_offset
    angle = position[:, None] * frequency
    axis = 2 if spec.positions == "interleaved" else 1
    return torch.stack([angle.sin(), angle.cos()], dim=axis).flatten(1).float()


class Sinusoids(nn.Module):
    table: Tensor

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.register_buffer("table", sinusoids(spec), persistent=False)

    def forward(self, position: Tensor) -> Tensor:
        return self.table[position]


class LearnedPositions(nn.Module):
    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.offset = spec.position_offset
        self.weight = nn.Parameter(torch.zeros(self.offset + spec.max_positions, spec.width))

    @property
    def table(self) -> Tensor:
        return self.weight[self.offset :]

    def forward(self, position: Tensor) -> Tensor:
        return self.table[position]


class RelativePositionBias(nn.Module):
    """A learned number for each head and each bucket of distances, added to attention scores."""

    buckets: Tensor

    def __init__(self, spec: Spec, *, causal: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(spec.relative_buckets, spec.heads))
        self.register_buffer("buckets", _distance_buckets(spec, causal), persistent=False)

    def forward(self) -> Tensor:
        """[heads, 2 * reach + 1], for keys from `reach` before the query to `reach` after it."""
        return self.weight.T.index_select(1, self.buckets)


def _distance_buckets(spec: Spec, causal: bool) -> Tensor:
    """Near distances have a bucket each. Far ones share buckets that widen logarithmically."""
    reach = spec.relative_max_distance
    offset = torch.arange(-reach, reach + 1, device="cpu")
    count = spec.relative_buckets if causal else spec.relative_buckets // 2  # for each direction
    distance = (-offset).clamp(min=0) if causal else offset.abs()

    near = count // 2
    growth = (distance.clamp(min=near) / near).log() / math.log(reach / near)
    far_bucket = (near + (growth * (count - near)).long()).clamp(max=count - 1)
    bucket = torch.where(distance < near, distance, far_bucket)
    return bucket if causal else bucket + count * (offset > 0)
