"""One trial as an ordinary torch model: an outside method, or one with live BatchNorm."""

import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hyperghost.convolving import SafeConvolutions
from hyperghost.data.dataset import Split
from hyperghost.experiments.transfer import backbones, outside
from hyperghost.experiments.transfer.augmentation import augment
from hyperghost.experiments.transfer.config import TransferTrial
from hyperghost.experiments.transfer.engine.sizing import images_per_pass
from hyperghost.experiments.transfer.evaluation import Normalise
from hyperghost.experiments.transfer.learner import Epoch, losses
from hyperghost.experiments.transfer.reader import Reader
from hyperghost.transfer.freezing import unpin
from hyperghost.transfer.model import apply_recipe
from hyperghost.transfer.norms import BATCH_NORMS
from hyperghost.trials import checkpoint
from hyperghost.trials.sampling import drop, head_start, seeded
from hyperghost.trials.trial import Job

_STOCK = "_hyperghost_stock"
"""Marks the backbone's own modules, even once a method has copied or wrapped them."""


class _Dropout:
    """A hook before the head, which gives it the masks that every other method gets."""

    def __init__(self, rate: float) -> None:
        self.rate = rate
        self.keys: Tensor | None = None

    def __call__(self, head: nn.Module, args: tuple[Tensor]) -> Tensor | None:
        return None if self.keys is None else drop(args[0], self.keys, self.rate)

    def __deepcopy__(self, memo: Any) -> "_Dropout":
        return self


class Eager:
    def __init__(self, trial: TransferTrial, pool: np.ndarray, job: Job) -> None:
        assert job.dataset is not None
        self.trial, self.pool, self.data, self.device = trial, pool, job.dataset, job.device
        self.read = Reader(self.data.images["train"], pool, self.device)
        self.labels = torch.tensor(self.data.labels["train"][pool], device=self.device)
        classes = len(self.data.card.classes)
        self.stock = backbones.pretrained_model(trial.backbone, trial.size, classes, job.weights)
        model = copy.deepcopy(self.stock)
        head = model.get_classifier()
        start = head_start(trial.draw_seed, *head.weight.shape)
        head.load_state_dict({"weight": start, "bias": torch.zeros(classes)})
        self.dropout = _Dropout(trial.dropout)
        head.register_forward_pre_hook(self.dropout)
        for module in model.modules():
            vars(module)[_STOCK] = True
        with seeded(trial.seed, 0, self.device):
            if trial.is_outside:
                model = outside.apply(trial, model, job.root)
            else:
                model = apply_recipe(model, trial.recipe())
        if trial.batch_norm == "live":
            unpin(model)
        self.model: nn.Module = model.to(self.device)
        for module in [] if trial.is_outside else self.model.modules():  # others may call `view`
            if isinstance(module, nn.Conv2d):
                module.to(memory_format=torch.channels_last)
        self.normalise = Normalise(self.stock.pretrained_cfg).to(self.device)
        trained = [tensor for tensor in self.model.parameters() if tensor.requires_grad]
        self.trainable = [sum(tensor.numel() for tensor in trained)]
        self.optimiser = torch.optim.AdamW(trained, weight_decay=trial.weight_decay, fused=True)
        self.totals = torch.zeros(2, 1, device=self.device, dtype=torch.float64)
        self.done = 0

    def _forward(self, images: Tensor) -> Tensor:
        half = self.trial.precision == "bfloat16"
        with torch.autocast(self.device.type, torch.bfloat16, half), SafeConvolutions():
            x = self.normalise(images)
            logits: Tensor = self.model(x.contiguous() if self.trial.module else x)
        return logits.float()

    def _training_mode(self) -> None:
        """What a method added follows training mode. The backbone does not, but for live norms."""
        self.model.train()
        for module in self.model.modules():
            if _STOCK in vars(module):
                module.training = self.trial.batch_norm == "live" and isinstance(
                    module, BATCH_NORMS
                )

    def steps(self, epoch: Epoch) -> Iterator[None]:
        trial, order = self.trial, torch.arange(len(self.pool), device=self.device)
        # A tiny last batch would upset live statistics, so those get batches of even size.
        live = trial.batch_norm == "live"
        batches = order.tensor_split(len(epoch.rates)) if live else order.split(trial.batch_size)
        self._training_mode()
        self.totals.zero_()
        self.done += 1
        with seeded(trial.seed, self.done, self.device):
            for batch, (rate,) in zip(batches, epoch.rates.tolist(), strict=True):
                places = epoch.places[0, batch]
                images, labels = self.read(places), self.labels[places]
                angles = None if epoch.angles is None else epoch.angles[0, batch]
                self.dropout.keys = epoch.keys[0, batch]
                logits = self._forward(augment(images, epoch.views[0, batch], angles, epoch.size))
                self.dropout.keys = None
                found = losses(logits, labels, trial.smoothing)
                self.optimiser.param_groups[0]["lr"] = rate
                self.optimiser.zero_grad()
                found[0].mean().backward()
                self.optimiser.step()
                self.totals[:, 0] += found.detach().sum(1)
                yield

    @torch.no_grad()
    def logits(self, split: Split, view: int) -> Tensor:
        self.model.eval()
        images, step = self.data.images[split], images_per_pass(self.trial.size, self.device)
        parts = []
        for start in range(0, len(images), step):
            batch = torch.tensor(images[start : start + step], device=self.device)
            views = torch.full((len(batch),), view, device=self.device)
            parts.append(self._forward(augment(batch, views)))
        return torch.cat(parts)[None]

    def state(self) -> dict[str, Tensor]:
        return checkpoint.gather(self.model, self.optimiser) | {"done": torch.tensor(self.done)}

    def restore(self, state: dict[str, Tensor]) -> None:
        self.done = int(state.pop("done"))
        checkpoint.scatter(self.model, self.optimiser, state)

    def adapted(self, index: int) -> nn.Module | None:
        if not self.trial.is_outside:
            return self.model
        example = self.normalise(torch.tensor(self.data.images["val"][:4], device=self.device))
        return outside.as_adapter(self.model, self.stock, example.cpu())
