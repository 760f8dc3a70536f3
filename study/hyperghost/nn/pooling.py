"""Max pooling that keeps numbers whole, where torch's takes each component from its own place."""

from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from hyperghost.nn.core import AnyAlgebra, dimension
from hyperghost.nn.packing import as_numbers


class _MagnitudePool(nn.Module):
    """Keep the longest number in each window. `options`: stride, padding, dilation, ceil_mode."""

    axes: ClassVar[int]

    def __init__(
        self,
        kernel_size: int | Sequence[int],
        algebra: AnyAlgebra | int = "quaternion",
        **options: Any,
    ) -> None:
        super().__init__()
        self.dim = dimension(algebra)
        self.pool = getattr(nn, f"MaxPool{self.axes}d")(kernel_size, return_indices=True, **options)

    def forward(self, input: Tensor) -> Tensor:
        axis = -self.axes - 1
        numbers = as_numbers(input, self.dim, axis)
        wide = torch.promote_types(input.dtype, torch.float32)  # squares overflow half precision
        _, where = self.pool(numbers.detach().to(wide).square().sum(axis))
        index = where.flatten(-self.axes).unsqueeze(-2).expand(*numbers.shape[: -self.axes], -1)
        picked = numbers.flatten(-self.axes).gather(-1, index)
        return picked.flatten(-3, -2).unflatten(-1, where.shape[-self.axes :])


class MagnitudePool1d(_MagnitudePool):
    """`torch.nn.MaxPool1d` by magnitude."""

    axes = 1


class MagnitudePool2d(_MagnitudePool):
    """`torch.nn.MaxPool2d` by magnitude."""

    axes = 2


class MagnitudePool3d(_MagnitudePool):
    """`torch.nn.MaxPool3d` by magnitude."""

    axes = 3
