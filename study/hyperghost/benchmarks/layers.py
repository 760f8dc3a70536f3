"""Forward and backward time of `hg.nn`, beside torch's layers and other hypercomplex packages.

Every layer of a comparison has the same real width, and its input in its own package's layout.
The packages `cliffordlayers` and `quaternion-neural-networks` are timed if they are installed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import torch
from torch import nn

import hyperghost as hg
from hyperghost.benchmarks.timing import Row, compare

REAL, QUATERNION = "torch.nn", "hg.nn, quaternion"
WIDE = 2048
"""The width from which linear layers have targets."""
QUATERNION_TARGET, PH_TARGET, RIVAL_TARGET = 1.5, 1 / 1.1, 2.0


@dataclass(frozen=True)
class Work:
    """A linear layer or, given the side of an image, a 3×3 convolution, as wide out as in."""

    batch: int
    width: int
    image: int | None = None
    more_algebras: bool = False

    def __str__(self) -> str:
        if self.image is None:
            return f"linear, width {self.width}, batch {self.batch}"
        return f"3×3 convolution, {self.width} channels, {self.image} px, batch {self.batch}"

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.batch, self.width, *([] if self.image is None else [self.image] * 2))

    @property
    def has_targets(self) -> bool:
        return self.image is None and self.width >= WIDE

    def layer(self, linear: Any, conv: Any, width: int | None = None, **options: Any) -> nn.Module:
        width = width or self.width
        if self.image is None:
            return linear(width, width, **options)
        return conv(width, width, 3, padding=1, **options)


QUICK = [Work(32, 64), Work(64, 1024), Work(4, 128, 7)]
FULL = [
    Work(32, 64),
    Work(256, 512),
    Work(256, 2048, more_algebras=True),
    Work(1024, 2048),
    Work(256, 4096),
    Work(32, 16, 28),
    Work(32, 128, 14),
    Work(32, 512, 7),
]
ACCELERATOR_ONLY = [Work(1024, 4096), Work(1024, 8192), Work(256, 512, 14)]


def run(device: torch.device, quick: bool) -> list[Row]:
    works = QUICK if quick else FULL if device.type == "cpu" else FULL + ACCELERATOR_ONLY
    return [row for work in works for row in _measure(work, device, quick)]


def _measure(work: Work, device: torch.device, quick: bool) -> list[Row]:
    others = _rivals(work)  # on the CPU, since one package cannot initialise elsewhere
    with device:
        ours = {name: _step(layer, work.shape) for name, layer in _layers(work).items()}
        rivals = {name: _step(layer.to(device), shape) for name, layer, shape in others}
    targets = {name: PH_TARGET for name in ours if "PH" in name} | {QUATERNION: QUATERNION_TARGET}
    rows = compare(
        str(work),
        ours | rivals,
        device,
        targets if work.has_targets else None,
        repeats=3 if quick else 9,
        at_least=0.005 if quick else 0.05,
    )
    if rivals:
        timed = {row.implementation: row for row in rows}
        best, quaternion = min(timed[name].seconds for name in rivals), timed[QUATERNION]
        rows.append(
            replace(
                quaternion,
                implementation=f"{QUATERNION}, against the fastest other package",
                speedup=best / quaternion.seconds,
                target=RIVAL_TARGET if work.has_targets else None,
            )
        )
    return rows


def _layers(work: Work) -> dict[str, nn.Module]:
    layer = partial(work.layer, hg.nn.Linear, hg.nn.Conv2d)
    layers = {REAL: work.layer(nn.Linear, nn.Conv2d), QUATERNION: layer(algebra="quaternion")}
    if not work.has_targets:  # these two show whether the rule for the fast form chooses well
        layers[f"{QUATERNION}, fast=True"] = layer(fast=True)
        layers[f"{QUATERNION}, fast=False"] = layer(fast=False)
    for name in ["complex", "klein4", "octonion"] if work.more_algebras else []:
        layers[f"hg.nn, {name}"] = layer(algebra=name)
    for n in [2, 4, 8] if work.more_algebras else [4]:
        layers[f"hg.nn, PH n={n}"] = layer(algebra=hg.nn.Learned(n))
    return layers


def _rivals(work: Work) -> list[tuple[str, nn.Module, tuple[int, ...]]]:
    """The name, quaternion layer and input shape of each other package."""
    rivals = []
    if find_spec(name := "cliffordlayers"):
        linear = import_module(f"{name}.nn.modules.cliffordlinear").CliffordLinear
        conv = import_module(f"{name}.nn.modules.cliffordconv").CliffordConv2d
        signature, numbers = [-1, -1], work.width // 4  # Cl(0, 2) is the quaternions
        layer = work.layer(partial(linear, signature), partial(conv, signature), numbers)
        rivals.append((f"{name} {version(name)}", layer, (work.batch, numbers, *work.shape[2:], 4)))
    if find_spec(name := "quaternion_neural_networks"):
        package = import_module(name)
        layer = work.layer(package.QuaternionLinearAutograd, package.QuatConv2d)
        rivals.append((f"{name.replace('_', '-')} {version(name)}", layer, work.shape))
    return rivals


def _step(layer: nn.Module, shape: tuple[int, ...]) -> Callable[[], object]:
    """The output, and the gradients of the input and of every parameter."""
    x, gradient = torch.randn(shape, requires_grad=True), torch.randn(shape)
    wanted = [x, *layer.parameters()]
    return lambda: torch.autograd.grad(layer(x), wanted, gradient)
