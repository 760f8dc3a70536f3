"""What every method provides, and the two that need no adapter."""

from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor, nn

from hyperghost.errors import HyperghostError
from hyperghost.transfer.kinds import Weight


class Adapter(nn.Module):
    """Trainable tensors that turn a frozen weight, flattened to (out, fan_in), into a new one.

    Its tensors may carry a leading axis of trials, which the results then have too. That is how
    the trainer runs many trials at once, so index from the end.
    """

    def __init__(self, weight: Weight, shift: bool = True) -> None:
        super().__init__()
        zeros = weight.values.new_zeros(len(weight.values))
        self.shift = nn.Parameter(zeros) if shift and weight.shiftable else None

    def weight(self, frozen: Tensor) -> Tensor:
        raise NotImplementedError

    def bias(self, frozen: Tensor) -> Tensor:
        """What becomes of the frozen bias, before the shift is added."""
        return frozen

    def shifted_bias(self, frozen: Tensor | None) -> Tensor | None:
        if frozen is None:
            return self.shift
        return self.bias(frozen) if self.shift is None else self.bias(frozen) + self.shift


@dataclass(frozen=True)
class Method:
    """A method's settings. `version` rises whenever its training arithmetic changes."""

    name: ClassVar[str]
    version: ClassVar[int] = 1
    adapts_layers: ClassVar[bool] = True

    def adapter(self, weight: Weight, generator: torch.Generator) -> Adapter:
        raise HyperghostError(f"the {self.name} method takes no layers")


@dataclass(frozen=True)
class Probe(Method):
    """Train the head alone."""

    name = "probe"
    adapts_layers = False


@dataclass(frozen=True)
class FullFineTuning(Method):
    """Train every parameter. BatchNorm statistics stay frozen, as for all other methods."""

    name = "full"
    adapts_layers = False


def uniform(
    shape: tuple[int, ...], bound: float, like: Tensor, generator: torch.Generator
) -> Tensor:
    """Uniform noise in ±bound that is the same on every device and in every precision."""
    draws = torch.rand(shape, generator=generator, dtype=torch.float64)
    return ((2 * draws - 1) * bound).to(like)
