"""Layers over any algebra, fixed or learned. Real channel d·c + m is component m of number c."""

from hyperghost.nn.activations import ModReLU, Split
from hyperghost.nn.attention import (
    ConvAttention,
    MultiheadAttention,
    PHConvAttention,
    PHMultiheadAttention,
)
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
from hyperghost.nn.graph import GraphConv, PHGraphConv
from hyperghost.nn.linear import Linear, PHLinear
from hyperghost.nn.norms import BatchNorm, WhiteningBatchNorm
from hyperghost.nn.packing import encode_grey, encode_rgb, magnitude, pack, unpack
from hyperghost.nn.pooling import MagnitudePool1d, MagnitudePool2d, MagnitudePool3d
from hyperghost.nn.twins import twin

__all__ = [
    "BatchNorm",
    "Centred",
    "Conv1d",
    "Conv2d",
    "Conv3d",
    "ConvAttention",
    "ConvTranspose1d",
    "ConvTranspose2d",
    "ConvTranspose3d",
    "GraphConv",
    "Learned",
    "Linear",
    "MagnitudePool1d",
    "MagnitudePool2d",
    "MagnitudePool3d",
    "ModReLU",
    "MultiheadAttention",
    "PHConv1d",
    "PHConv2d",
    "PHConv3d",
    "PHConvAttention",
    "PHConvTranspose1d",
    "PHConvTranspose2d",
    "PHConvTranspose3d",
    "PHGraphConv",
    "PHLinear",
    "PHMultiheadAttention",
    "Split",
    "VectorGate",
    "VectorLinear",
    "VectorNorm",
    "WhiteningBatchNorm",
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
