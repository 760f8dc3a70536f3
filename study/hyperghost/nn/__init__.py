"""Layers over any algebra, fixed or learned. Real channel d·c + m is component m of number c."""

from hyperghost.nn.conv import (
    Conv1d,
    Conv2d,
    Conv3d,
    ConvTranspose1d,
    ConvTranspose2d,
    ConvTranspose3d,
    PHConv1d,
    PHConv2d,
    PHConv3d,
    PHConvTranspose1d,
    PHConvTranspose2d,
    PHConvTranspose3d,
)
from hyperghost.nn.core import Learned, algebra_penalty, initialize_
from hyperghost.nn.equivariant import (
    Centred,
    VectorGate,
    VectorLinear,
    VectorNorm,
    equivariance_error,
)
from hyperghost.nn.geometry import conjugate, move, rigid_motion, rotate, rotation, split_motion
from hyperghost.nn.linear import Linear, PHLinear
from hyperghost.nn.packing import encode_grey, encode_rgb, magnitude, pack, unpack
from hyperghost.nn.twins import twin

__all__ = [
    "Centred",
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "ConvTranspose1d",
    "ConvTranspose2d",
    "ConvTranspose3d",
    "Learned",
    "Linear",
    "PHConv1d",
    "PHConv2d",
    "PHConv3d",
    "PHConvTranspose1d",
    "PHConvTranspose2d",
    "PHConvTranspose3d",
    "PHLinear",
    "VectorGate",
    "VectorLinear",
    "VectorNorm",
    "algebra_penalty",
    "conjugate",
    "encode_grey",
    "encode_rgb",
    "equivariance_error",
    "initialize_",
    "magnitude",
    "move",
    "pack",
    "rigid_motion",
    "rotate",
    "rotation",
    "split_motion",
    "twin",
    "unpack",
]
