"""The arrays behind the figure of an image with its real and ghost maps."""

import numpy as np
import torch
from torch import Tensor, nn

from hyperghost.transfer import ghost_features

# These keep the arrays under 150 kB even before compression.
CHANNELS, IMAGE_SIDE, MAP_SIDE = 3, 112, 96


def _shrunk(planes: Tensor, side: int) -> Tensor:
    if planes.shape[-1] <= side:
        return planes
    return nn.functional.interpolate(planes, side, mode="bilinear", antialias=True)


def _bytes(values: Tensor) -> np.ndarray:
    return values.round().clamp(0, 255).to(torch.uint8).contiguous().numpy()


@torch.no_grad()
def ghost_maps(stem: nn.Module, x: Tensor, image: Tensor) -> dict[str, np.ndarray]:
    """`image` (H, W, C), `maps` (channels, 4, h, w) and `channels`, for a batch `x` of that image.

    The channels are evenly spaced in the order of their real maps' variance. Each map is stretched
    between its own 1st and 99th percentiles.
    """
    maps = ghost_features(stem, x, "quaternion")[:, 0].transpose(0, 1)
    order = maps[:, 0].flatten(1).var(1).argsort(descending=True, stable=True)
    channels = order[torch.arange(CHANNELS) * len(order) // CHANNELS]
    maps = _shrunk(maps[channels], MAP_SIDE)
    low, high = maps.flatten(2).quantile(torch.tensor([0.01, 0.99]), dim=2)[..., None, None]
    picture = _shrunk(image.permute(2, 0, 1)[None].float(), IMAGE_SIDE)[0].permute(1, 2, 0)
    return {
        "image": _bytes(picture),
        "maps": _bytes(255 * (maps - low) / (high - low).clamp(min=1e-12)),
        "channels": channels.numpy(),
    }
