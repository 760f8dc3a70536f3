"""The steps of a fast product, and the rule for when it pays.

Mixing components is a matrix product with a tiny side, limited by memory and not by arithmetic.
The layouts here make each mix one such product.
"""

import torch
from torch import Tensor

# Moving one number through a mix costs about as much as this many multiply-adds.
_MIX_COST_CPU = 64
_MIX_COST_ACCELERATOR = 256


def pays(rank: int, dim: int, fan_in: float, fan_out: float, x: Tensor) -> bool:
    """Whether a fast form saves more than its mixing costs.

    Half precision runs on matrix units, for which mixing is dear, and has no digits to spare for
    the cancellations in a fast form.
    """
    work = fan_in * fan_out / (fan_in + fan_out)  # multiply-adds for each number read or written
    cost = _MIX_COST_CPU if x.is_cpu else _MIX_COST_ACCELERATOR
    if work * (1 - rank / dim**2) < cost * rank / dim or x.is_meta:
        return False
    return x.element_size() >= 4 and not torch.is_autocast_enabled(x.device.type)


def spread(mix: Tensor, x: Tensor) -> Tensor:
    """Numbers (batch, count, d, positions) as r combinations (batch, r, count · positions)."""
    planes = x.transpose(1, 2).contiguous().flatten(2)
    return torch.bmm(mix.expand(len(x), -1, -1), planes)


def collect(mix: Tensor, products: Tensor) -> Tensor:
    """Products (batch, r, count) as components (batch, d, count)."""
    return torch.bmm(mix.T.expand(len(products), -1, -1), products)
