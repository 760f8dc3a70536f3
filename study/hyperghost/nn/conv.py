"""Convolutions in one, two and three dimensions, plain and transposed."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from hyperghost.algebras import Algebra, Side
from hyperghost.errors import HyperghostError
from hyperghost.nn.core import AnyAlgebra, Layer, Learned, check_count, count_numbers

Size = int | Sequence[int]


class _Conv(Layer):
    """A convolution whose products are an algebra's. Widths count real channels.

    `options` are those of torch's layer: stride, padding, dilation, padding_mode and, if it is
    transposed, output_padding. Every group must hold whole hypercomplex numbers.
    """

    real: ClassVar[type[Any]]

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        algebra: AnyAlgebra = "quaternion",
        *,
        groups: int = 1,
        bias: bool = True,
        side: Side = "right",
        device: Any = None,
        dtype: Any = None,
        **options: Any,
    ) -> None:
        super().__init__(algebra, side, device, dtype)
        self.groups = check_count("groups", groups)
        inputs = count_numbers("in_channels", in_channels, self.dim, groups)
        outputs = count_numbers("out_channels", out_channels, self.dim, groups)
        self.in_channels, self.out_channels = in_channels, out_channels
        try:  # torch checks and normalises its own arguments, on a layer that holds no memory
            real = self.real(inputs, outputs, kernel_size, groups=groups, device="meta", **options)
        except ValueError as error:
            raise HyperghostError(str(error)) from error
        self.kernel_size, self.stride, self.dilation = real.kernel_size, real.stride, real.dilation
        self.padding, self.padding_mode = real.padding, real.padding_mode
        self.transposed, self.output_padding = real.transposed, real.output_padding
        self._margins = real._reversed_padding_repeated_twice
        taps, steps = math.prod(self.kernel_size) / groups, math.prod(self.stride)
        self.fan_in = in_channels * taps / (steps if self.transposed else 1)
        self.fan_out = out_channels * taps / (1 if self.transposed else steps)
        self.make_parameters(real.weight.shape, out_channels, bias)

    def dense_weight(self) -> Tensor:
        return self.expand(self.weight, self.transposed)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        return self._convolve(input, self.dense_weight(), self.bias, self.groups, output_size)

    def _convolve(
        self,
        x: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        groups: int,
        size: Sequence[int] | None,
    ) -> Tensor:
        axes, padding = len(self.kernel_size), self.padding
        if self.transposed:
            extra = self.output_padding if size is None else self._padding_to_reach(size, x)
            convolve = getattr(torch, f"conv_transpose{axes}d")
            return convolve(x, weight, bias, self.stride, padding, extra, groups, self.dilation)
        if size is not None:
            raise HyperghostError("only a transposed convolution takes an output_size")
        if self.padding_mode != "zeros":
            x, padding = F.pad(x, self._margins, self.padding_mode), 0
        convolve = getattr(torch, f"conv{axes}d")
        return convolve(x, weight, bias, self.stride, padding, self.dilation, groups)

    def _padding_to_reach(self, size: Sequence[int], x: Tensor) -> list[int]:
        geometry = self.stride, self.padding, self.kernel_size, len(self.stride), self.dilation
        return self.real._output_padding(self, x, size, *geometry)

    def extra_repr(self) -> str:
        names = "kernel_size", "stride", "padding", "dilation", "groups"
        geometry = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        widths = f"{self.in_channels}, {self.out_channels}"
        return f"{widths}, {geometry}, bias={self.bias is not None}, {super().extra_repr()}"


class _PHConv(_Conv):
    """A convolution that learns its algebra, with the arguments of `PHLinear` and of torch."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Size,
        n: int | None = None,
        *,
        algebra: str | Algebra | None = None,
        learn_algebra: bool = True,
        **options: Any,
    ) -> None:
        learned = Learned(n, algebra, learn_algebra)
        super().__init__(in_channels, out_channels, kernel_size, learned, **options)


class Conv1d(_Conv):
    """`torch.nn.Conv1d` over an algebra."""

    real = nn.Conv1d


class Conv2d(_Conv):
    """`torch.nn.Conv2d` over an algebra."""

    real = nn.Conv2d


class Conv3d(_Conv):
    """`torch.nn.Conv3d` over an algebra."""

    real = nn.Conv3d


class ConvTranspose1d(_Conv):
    """`torch.nn.ConvTranspose1d` over an algebra."""

    real = nn.ConvTranspose1d


class ConvTranspose2d(_Conv):
    """`torch.nn.ConvTranspose2d` over an algebra."""

    real = nn.ConvTranspose2d


class ConvTranspose3d(_Conv):
    """`torch.nn.ConvTranspose3d` over an algebra."""

    real = nn.ConvTranspose3d


class PHConv1d(_PHConv, Conv1d):
    """`torch.nn.Conv1d` over a learned algebra."""


class PHConv2d(_PHConv, Conv2d):
    """`torch.nn.Conv2d` over a learned algebra."""


class PHConv3d(_PHConv, Conv3d):
    """`torch.nn.Conv3d` over a learned algebra."""


class PHConvTranspose1d(_PHConv, ConvTranspose1d):
    """`torch.nn.ConvTranspose1d` over a learned algebra."""


class PHConvTranspose2d(_PHConv, ConvTranspose2d):
    """`torch.nn.ConvTranspose2d` over a learned algebra."""


class PHConvTranspose3d(_PHConv, ConvTranspose3d):
    """`torch.nn.ConvTranspose3d` over a learned algebra."""
