"""Batches of a split, already through the frozen part of the network."""

import numpy as np
import torch
from torch import Tensor

from hyperghost.experiments.transfer.augmentation import augment
from hyperghost.experiments.transfer.engine.network import Network
from hyperghost.experiments.transfer.engine.sizing import images_per_pass, resident_bytes
from hyperghost.experiments.transfer.reader import Reader


class Feed:
    """Serves the prefix's output for any images of `pool`, in any view.

    It is computed once for each of the first `views` views if the split will be read more often
    than that, and fits. Otherwise it is computed for each batch.
    """

    def __init__(
        self, network: Network, images: np.ndarray, pool: np.ndarray, views: int, reads: int
    ) -> None:
        self.network, self.pool, device = network, pool, network.device
        self.read = Reader(images, pool, device)
        self.step = images_per_pass(images.shape[1], device)
        self.everything = torch.arange(len(pool), device=device)
        self.cache: Tensor | None = None
        saves_work = reads > views and next(network.prefix.parameters(), None) is not None
        sample = self.get(self.everything[:1], 0)
        if saves_work and views * len(pool) * sample.nbytes <= resident_bytes(device):
            self._fill(views, sample.movedim(1, -1))
        # The deeper the cut, the smaller the activations, and the more images go in one pass.
        shrinkage = max(1, 3 * images.shape[1] ** 2 // sample.numel())
        self.images_per_pass = self.step * (1 if self.cache is None else shrinkage)

    def _fill(self, views: int, sample: Tensor) -> None:
        cache = sample.new_empty(views, len(self.pool), *sample.shape[1:])
        for view in range(views):
            for part in self.everything.split(self.step):
                cache[view, part] = self.get(part, view).movedim(1, -1)  # stays channels-last
        self.cache = cache

    def get(
        self,
        places: Tensor,
        views: Tensor | int,
        angles: Tensor | None = None,
        size: int | None = None,
    ) -> Tensor:
        """For the images at these places in the pool, each in its view, or all in one."""
        if self.cache is not None and (isinstance(views, Tensor) or views < len(self.cache)):
            return self.cache[views, places].movedim(-1, 1)
        if isinstance(views, int):
            views = torch.full_like(places, views)
        return self.network.frozen(augment(self.read(places), views, angles, size))
