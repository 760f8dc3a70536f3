"""Moving between components and interleaved channels, in which channel d·c + m is component m."""

import torch
from torch import Tensor

from hyperghost.errors import HyperghostError
from hyperghost.nn.core import AnyAlgebra, count_numbers, dimension


def pack(*components: Tensor, dim: int = -1) -> Tensor:
    """Interleave one tensor for each component along the channel axis `dim`.

    >>> pack(torch.tensor([1, 2]), torch.tensor([10, 20]))
    tensor([ 1, 10,  2, 20])
    """
    shapes = {tuple(component.shape) for component in components}
    if len(shapes) != 1:
        raise HyperghostError(f"the components must have one shape, not {sorted(shapes)}")
    axis = dim + components[0].ndim if dim < 0 else dim
    return torch.stack(components, axis + 1).flatten(axis, axis + 1)


def as_numbers(x: Tensor, d: int, dim: int = -1) -> Tensor:
    """A view in which the channel axis is two axes: numbers, then their `d` components."""
    if x.shape[dim] % d:
        count_numbers(f"the size of axis {dim}", x.shape[dim], d)
    return x.unflatten(dim, (x.shape[dim] // d, d))


def unpack(
    x: Tensor, algebra: AnyAlgebra | int = "quaternion", dim: int = -1
) -> tuple[Tensor, ...]:
    """The inverse of `pack`."""
    return as_numbers(x, dimension(algebra), dim).unbind(dim if dim < 0 else dim + 1)


def magnitude(x: Tensor, algebra: AnyAlgebra | int = "quaternion", dim: int = -1) -> Tensor:
    """The Euclidean length of each number. Its gradient at zero is zero.

    >>> magnitude(torch.tensor([3.0, 4.0, 0.0, 1.0]), "complex")
    tensor([5., 1.])
    """
    numbers = as_numbers(x, dimension(algebra), dim)
    return torch.linalg.vector_norm(numbers, dim=dim if dim < 0 else dim + 1)


def encode_rgb(images: Tensor, algebra: AnyAlgebra | int = "quaternion") -> Tensor:
    """Images (..., 3, H, W) with zero channels in front, so that a pixel is a pure quaternion.

    >>> encode_rgb(torch.ones(3, 1, 1)).flatten()
    tensor([0., 1., 1., 1.])
    """
    _check_channels(images, 3)
    return torch.nn.functional.pad(images, (0, 0, 0, 0, -3 % dimension(algebra), 0))


def encode_grey(images: Tensor, algebra: AnyAlgebra | int = "quaternion") -> Tensor:
    """Images (..., 1, H, W), encoded as the same pictures saved in RGB would be."""
    _check_channels(images, 1)
    return encode_rgb(images.repeat_interleave(3, dim=-3), algebra)


def _check_channels(images: Tensor, channels: int) -> None:
    if images.ndim < 3 or images.shape[-3] != channels:
        raise HyperghostError(
            f"expected images of shape (..., {channels}, H, W), not {tuple(images.shape)}"
        )
