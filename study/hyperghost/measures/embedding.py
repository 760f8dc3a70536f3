"""Eq. 14, checked with the hypercomplex product written out term by term."""

import torch
from torch import Tensor, nn
from torch.func import functional_call

from hyperghost import algebras
from hyperghost.algebras import Algebra, Side
from hyperghost.measures.features import measurable_weight
from hyperghost.transfer.features import channel_axis
from hyperghost.transfer.ghosts import check_embeddable


def _components(values: Tensor, axis: int, groups: int, dim: int) -> Tensor:
    """The d components of interleaved channels, stacked in front. Zeros fill each group's start."""
    grouped = values.movedim(axis, -1).unflatten(-1, (groups, -1))
    padded = nn.functional.pad(grouped, (-grouped.shape[-1] % dim, 0))
    return padded.flatten(-2).unflatten(-1, (-1, dim)).movedim(-1, 0).movedim(-1, axis)


@torch.no_grad()
def literal_product(
    layer: nn.Module, x: Tensor, algebra: str | Algebra = "quaternion", side: Side = "right"
) -> Tensor:
    """The embedded layer's d output components, from one real layer for each pair of units.

    It shares no arithmetic with `ghost_features`, which applies precomputed real filters.
    """
    weight = measurable_weight(layer)
    algebra = algebras.algebra(algebra)
    check_embeddable(algebra)
    table, axis = algebra.sided(side), channel_axis(layer)
    inputs = _components(x, axis, weight.groups, algebra.dim)
    reals = _components(weight.values, axis, 1, algebra.dim)
    numbers = torch.tensordot(torch.linalg.inv(table[..., 0]).to(reals), reals, 1)
    unbiased = {} if weight.bias is None else {"bias": torch.zeros_like(weight.bias)}

    output = x.new_zeros(algebra.dim, *layer(x).shape)
    for m, n, k in table.nonzero().tolist():
        term = functional_call(layer, {"weight": numbers[n], **unbiased}, (inputs[m],))
        output[k] += float(table[m, n, k]) * term
    if weight.bias is not None:
        output[0].movedim(axis, -1).add_(weight.bias)
    return output


@torch.no_grad()
def embedding_error(
    layer: nn.Module, x: Tensor, algebra: str | Algebra = "quaternion", side: Side = "right"
) -> float:
    """The largest gap between the product's real part and `layer(x)`, over the largest output.

    >>> embedding_error(nn.Conv2d(3, 8, 3), torch.rand(2, 3, 5, 5)) < 1e-5
    True
    """
    real = literal_product(layer, x, algebra, side)[0]
    expected = layer(x)
    scale = expected.abs().max().clamp(min=torch.finfo(expected.dtype).tiny)
    return float((real - expected).abs().max() / scale)
