"""The trainable maps from a layer's d·out real and ghost channels back to its out channels.

A reducer is linear, so applying it to the filters gives the same layer as applying it to their
outputs. Channels are interleaved: row d·o + k is component k of output o.
"""

import torch
from torch import Tensor, nn

from hyperghost.errors import HyperghostError
from hyperghost.transfer.ghosts import widen_bias
from hyperghost.transfer.kinds import Weight
from hyperghost.transfer.methods.base import Adapter, uniform


class Reducer(Adapter):
    """Mixes each block of `width` output channels, and their ghosts, among themselves.

    Without a generator it starts by passing the real parts through, and with one from Glorot.
    """

    filters: Tensor

    def __init__(
        self, weight: Weight, filters: Tensor, width: int, generator: torch.Generator | None
    ) -> None:
        super().__init__(weight)
        self.dim, self.width = filters.shape[1], width
        self.register_buffer("filters", filters.flatten(2).flatten(0, 1))
        self.activation: nn.Module | None = None
        shape = self.shape(len(filters) // width, width)
        if generator is None:
            start = filters.new_zeros(shape)
            start[..., :: self.dim].diagonal(dim1=1, dim2=2).fill_(1)
        else:
            start = uniform(shape, (6 / (width * self.dim + width)) ** 0.5, filters, generator)
        self.mix = nn.Parameter(start)

    def shape(self, blocks: int, width: int) -> tuple[int, ...]:
        return blocks, width, width * self.dim

    def matrix(self) -> Tensor:
        """The real matrices, (blocks, width, d·width)."""
        return self.mix

    def reduce(self, wide: Tensor) -> Tensor:
        """(..., d·out, n) to (..., out, n)."""
        matrix = self.matrix()
        return (matrix @ wide.unflatten(-2, (-1, matrix.shape[-1]))).flatten(-3, -2)

    def weight(self, frozen: Tensor) -> Tensor:
        return self.reduce(self.filters)

    def bias(self, frozen: Tensor) -> Tensor:
        return self.reduce(widen_bias(frozen, self.dim)[:, None])[..., 0]


class HypercomplexReducer(Reducer):
    """A 1×1 hypercomplex layer from `width` numbers to `width / d` numbers in each block."""

    table: Tensor

    def __init__(
        self, weight: Weight, filters: Tensor, width: int, generator: torch.Generator, table: Tensor
    ) -> None:
        if width % len(table):
            raise HyperghostError(
                f"the hypercomplex reducer needs an output width that {len(table)} divides, "
                f"not {width}; use the real or channelwise reducer"
            )
        super().__init__(weight, filters, width, generator)
        self.register_buffer("table", table.to(filters))

    def shape(self, blocks: int, width: int) -> tuple[int, ...]:
        return blocks, width // self.dim, width, self.dim

    def matrix(self) -> Tensor:
        blocks = torch.einsum("...gocn,...mnk->...gokcm", self.mix, self.table)
        return blocks.flatten(-2).flatten(-3, -2)
