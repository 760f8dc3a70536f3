"""The config of a transfer-learning trial."""

from collections.abc import Hashable, Sequence
from dataclasses import fields
from functools import cache
from typing import Annotated, Any, Literal, Self

import torch
from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt

from hyperghost.algebras import Side
from hyperghost.data.dataset import Source
from hyperghost.errors import HyperghostError, check_name
from hyperghost.training import backbones
from hyperghost.training.inputs import Inputs
from hyperghost.training.record import Outcome
from hyperghost.training.trial import Job, Trial
from hyperghost.transfer.ghosts import Ghosts
from hyperghost.transfer.methods import METHODS, Method, Spooky
from hyperghost.transfer.methods.spooky import ReducerName, Start
from hyperghost.transfer.model import make_layer
from hyperghost.transfer.selection import DEPTHS

TRAINER_VERSION = 1
"""Rises whenever the arithmetic that all methods share changes."""

Precision = Literal["float32", "tf32", "bfloat16"]
Layers = Annotated[tuple[str, ...], BeforeValidator(lambda v: (v,) if isinstance(v, str) else v)]
_METHOD_KEYS = {field.name for method in METHODS.values() for field in fields(method)}


class TransferTrial(Trial):
    """A pretrained timm backbone with a new head, adapted by one method and trained with Adam."""

    experiment = "transfer"

    dataset: str
    size: Annotated[int, Field(ge=8, le=1024)]
    resize_from: PositiveInt | None = None
    fraction: Annotated[float, Field(gt=0, le=1)] = 1
    """The share of each class's training images that is used; the same ones for every seed."""
    backbone: str

    method: str
    layers: Layers = ()
    algebra: str = "quaternion"
    reducer: ReducerName = "real"
    ghosts: Ghosts = "algebra"
    start: Start | None = None
    activation: str | None = None
    side: Side = "right"
    rank: PositiveInt = 2

    rate: PositiveFloat = 1e-3
    """Adam's learning rate, or the peak of its cycle."""
    schedule: Literal["one-cycle", "constant"] = "one-cycle"
    batch_size: PositiveInt = 32
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    smoothing: Annotated[float, Field(ge=0, lt=1)] = 0
    """Label smoothing."""
    augment: bool = True
    """Train on random flips and quarter turns."""
    average_views: bool = False
    """Make the final predictions from the mean probabilities over all eight flips and turns."""
    precision: Precision = "float32"

    @property
    def source(self) -> Source:
        return Source(dataset=self.dataset, size=self.size, resize_from=self.resize_from)

    @property
    def pretrained(self) -> str:
        return self.backbone

    @property
    def numerics(self) -> str:
        return f"{TRAINER_VERSION}.{METHODS[self.method].version}"

    def _method_keys(self) -> set[str]:
        check_name("method", self.method, METHODS)
        return {field.name for field in fields(METHODS[self.method])}

    def adaptation(self) -> Method:
        settings = {key: getattr(self, key) for key in self._method_keys()}
        return METHODS[self.method](**settings)

    def resolved(self) -> Self:
        from hyperghost.data import check_source

        check_source(self.source)
        for key in sorted(_METHOD_KEYS - self._method_keys()):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise HyperghostError(f"the {self.method} method has no setting {key!r}")
        method = self.adaptation()
        layers = _checked_layers(self.backbone, self.size, method, self.layers)
        changes: dict[str, Any] = {"layers": layers}
        if isinstance(method, Spooky):
            changes["start"] = method.start
        return self.model_copy(update=changes)

    def columns(self) -> dict[str, Any]:
        unused = _METHOD_KEYS - self._method_keys()
        if self.ghosts == "none":
            unused.add("algebra")
        return super().columns() | dict.fromkeys(unused) | {"layers": " ".join(self.layers)}

    def cost(self, inputs: Inputs) -> float:
        counts = inputs.datasets[self.source.key].counts
        passes = {"probe": 0.1, "full": 3}.get(self.method, 2 if len(self.layers) == 1 else 3)
        images = self.epochs * (passes * counts["train"] * self.fraction + counts["val"])
        return images * backbones.forward_flops(self.backbone, self.size)

    def group(self) -> Hashable:
        own = {"seed", "rate", "schedule", "smoothing", "average_views", "test", "method"}
        shared = self.model_dump(exclude=own | _METHOD_KEYS)
        return *shared.values(), self.activation, self.method == "full"

    def capacity(self, device: torch.device) -> int:
        from hyperghost.training.sizing import capacity

        return capacity(self, device)

    @classmethod
    def train(cls, trials: Sequence[Self], job: Job) -> list[Outcome]:
        from hyperghost.training.trainer import train

        return train(trials, job)


@cache
def _checked_layers(
    backbone: str, size: int, method: Method, layers: tuple[str, ...]
) -> tuple[str, ...]:
    """The layers with depths replaced by names, once the method is known to fit each of them."""
    if not method.adapts_layers:
        return ()
    model = backbones.architecture(backbone, size)
    recipe = backbones.recipe(backbone, size, method, layers)
    for name in recipe.layers:
        make_layer(model, recipe, name)
    return tuple(recipe.layers) if set(layers) & set(DEPTHS) else layers
