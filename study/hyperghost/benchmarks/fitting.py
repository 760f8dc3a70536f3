"""Time to a good model: `fit` with its default options, beside plain full fine-tuning with timm.

Both are timed from unpacked images to a score on the validation split, which is shown beside them.
"""

import math
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch.nn import functional as F

from hyperghost.benchmarks.timing import Row, clock, rows
from hyperghost.data import Dataset, prepare
from hyperghost.experiments.transfer import backbones
from hyperghost.experiments.transfer.augmentation import turn
from hyperghost.experiments.transfer.evaluation import Normalise, probabilities
from hyperghost.fitting import recipe
from hyperghost.fitting.fit import fit
from hyperghost.fitting.options import Data, make_trial
from hyperghost.project import user_cache, user_weights
from hyperghost.trials.metrics import split_metrics
from hyperghost.trials.sampling import VIEWS, seeded

DATA, TARGET = "breastmnist", 3.5
_SIZE, _RATE, _EPOCHS = 224, 1e-3, 5


def _plain(dataset: Dataset, epochs: int, augment: bool, device: torch.device) -> dict[str, float]:
    """The usual recipe: the backbone's own size, AdamW, one cycle, and live BatchNorm."""
    images, labels = (torch.tensor(each["train"]) for each in (dataset.images, dataset.labels))
    classes = len(dataset.card.classes)
    model = backbones.pretrained_model(recipe.BACKBONE, images.shape[1], classes, user_weights())
    model, normalise = model.to(device).train(), Normalise(model.pretrained_cfg).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    steps = math.ceil(len(labels) / recipe.BATCH_SIZE)
    cycle = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, epochs * steps)
    for _ in range(epochs):
        for batch in torch.randperm(len(labels)).tensor_split(steps):
            views = torch.randint(VIEWS if augment else 1, batch.shape)
            x = normalise(turn(images[batch], views).to(device)).contiguous()
            optimiser.zero_grad()
            F.cross_entropy(model(x), labels[batch].to(device)).backward()
            optimiser.step()
            cycle.step()
    found = probabilities(model, np.asarray(dataset.images["val"]))
    return split_metrics("val", found, dataset.labels["val"])


def run(device: torch.device, quick: bool) -> Iterator[Row]:
    name, small = ("digits", {"size": 32}) if quick else (DATA, {})
    given = small | {"backbone": recipe.BACKBONE}
    trials = [
        make_trial(Data.of(name, None), recipe.METHOD, each)
        for each in (given, {"size": _SIZE} | given)
    ]
    _, dataset = (prepare(trial.source, user_cache() / "sets", Path()) for trial in trials)
    epochs = 1 if quick else max(_EPOCHS, recipe.epochs(dataset.card.counts["train"]))
    if device.type == "cuda":  # or whoever goes first would pay for loading CUDA's libraries
        _plain(dataset, 1, False, device)
    with TemporaryDirectory() as folder:
        start = clock(device)
        fitted = fit(
            name,
            folder,
            backbone=recipe.BACKBONE,
            size=small.get("size"),
            epochs=1 if quick else None,
            device=str(device),
        )
        middle = clock(device)
    with seeded(0, 0, device):
        theirs = _plain(dataset, epochs, fitted.trial.augment, device)
    losses = theirs["val_loss"], fitted.model.curve[-1]["val_loss"]
    plain, ours = (
        f"{who}, validation loss {loss:.3f}"
        for who, loss in zip(("plain full fine-tuning", "hyperghost fit"), losses, strict=True)
    )
    yield from rows(
        f"fit, {name}", {plain: clock(device) - middle, ours: middle - start}, {ours: TARGET}
    )
