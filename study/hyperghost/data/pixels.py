"""The one way in which images are brought to a size."""

import numpy as np
from PIL import Image


def resize(image: np.ndarray, size: int) -> np.ndarray:
    """A uint8 image, grey or RGB, as (size, size, channels): bilinear, and never cropped."""
    if image.shape[:2] != (size, size):
        image = np.asarray(Image.fromarray(image).resize((size, size), Image.Resampling.BILINEAR))
    return image.reshape(size, size, -1)
