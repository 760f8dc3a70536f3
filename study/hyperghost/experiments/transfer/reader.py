"""The images of a split, served on the device that trains."""

import numpy as np
import torch
from torch import Tensor

from hyperghost.experiments.transfer.engine.sizing import images_per_pass, resident_bytes


class Reader:
    """Gives the images at any places in `pool`.

    A GPU holds them if they fit, since a copy from the host makes each step wait for the last.
    """

    def __init__(self, images: np.ndarray, pool: np.ndarray, device: torch.device) -> None:
        self.images, self.pool, self.device = images, pool, device
        self.resident: Tensor | None = None
        if device.type == "cuda" and len(pool) * images[0].nbytes <= resident_bytes(device):
            parts = torch.arange(len(pool)).split(images_per_pass(images.shape[1], device))
            self.resident = torch.cat([self(part) for part in parts])

    def __call__(self, places: Tensor) -> Tensor:
        if self.resident is not None:
            return self.resident[places]
        return torch.from_numpy(self.images[self.pool[places.cpu().numpy()]]).to(self.device)
