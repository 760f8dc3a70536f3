"""Rotations as quaternions and rigid motions as dual quaternions.

Components lie along the last axis, the real part first, and leading axes broadcast. A dual
quaternion is its real quaternion followed by its dual one.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from hyperghost.algebras import algebra
from hyperghost.errors import HyperghostError

_QUATERNION = algebra("quaternion")


def _check(name: str, x: Tensor, size: int) -> None:
    if x.shape[-1:] != (size,):
        raise HyperghostError(f"{name} must have shape (..., {size}), not {tuple(x.shape)}")


def conjugate(x: Tensor) -> Tensor:
    """Negate every component but the real one."""
    return torch.cat([x[..., :1], -x[..., 1:]], dim=-1)


def rotation(vector: Tensor) -> Tensor:
    """The unit quaternion that turns about `vector` by its length, in radians."""
    _check("a rotation vector", vector, 3)
    half = torch.linalg.vector_norm(vector, dim=-1, keepdim=True) / 2
    return torch.cat([half.cos(), vector * torch.sinc(half / torch.pi) / 2], dim=-1)


def rotate(q: Tensor, points: Tensor) -> Tensor:
    """q p q⁻¹, so the length of `q` does not matter.

    >>> rotate(torch.tensor([1.0, 0, 0, 1]), torch.tensor([1.0, 0, 0]))
    tensor([0., 1., 0.])
    """
    _check("a quaternion", q, 4)
    _check("points", points, 3)
    return _over(_QUATERNION.multiply(q, F.pad(points, (1, 0))), q)


def _over(x: Tensor, q: Tensor) -> Tensor:
    """The vector part of x q⁻¹."""
    return _QUATERNION.multiply(x, conjugate(q))[..., 1:] / q.square().sum(-1, keepdim=True)


def rigid_motion(q: Tensor, translation: Tensor) -> Tensor:
    """The unit dual quaternion q + ε·t·q/2, which rotates by `q` and then translates.

    The dual-quaternion product a·b is the motion b followed by a.
    """
    _check("a quaternion", q, 4)
    _check("a translation", translation, 3)
    q = q / q.square().sum(-1, keepdim=True).sqrt()
    dual = _QUATERNION.multiply(F.pad(translation, (1, 0)), q) / 2
    return torch.cat([q.expand_as(dual), dual], dim=-1)


def split_motion(motion: Tensor) -> tuple[Tensor, Tensor]:
    """The unit quaternion and the translation of a dual quaternion, which need not be a unit."""
    _check("a dual quaternion", motion, 8)
    q, dual = motion.split(4, dim=-1)
    return q / q.square().sum(-1, keepdim=True).sqrt(), 2 * _over(dual, q)


def move(motion: Tensor, points: Tensor) -> Tensor:
    """Apply a rigid motion to points.

    >>> move(rigid_motion(torch.tensor([0.0, 0, 0, 1]), torch.ones(3)), torch.tensor([2.0, 0, 0]))
    tensor([-1.,  1.,  1.])
    """
    q, translation = split_motion(motion)
    return rotate(q, points) + translation
