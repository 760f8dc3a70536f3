"""The one way in which pixels are brought to 8 bits, to RGB and to a size."""

import numpy as np
from PIL import Image

from hyperghost.errors import HyperghostError

WHITES = tuple(2**bits - 1 for bits in (8, 10, 12, 14, 16))


def resize(image: np.ndarray, size: int) -> np.ndarray:
    """A uint8 image, grey or RGB, as (size, size, channels): bilinear, and never cropped."""
    if image.shape[:2] != (size, size):
        image = np.asarray(Image.fromarray(image).resize((size, size), Image.Resampling.BILINEAR))
    return image.reshape(size, size, -1)


def to_rgb(image: Image.Image, size: int) -> np.ndarray:
    """An 8-bit image of any mode as (size, size, 3). What is transparent becomes white."""
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return resize(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), size)


def white_point(peak: float) -> int:
    """The top of the smallest usual bit depth that holds a data set's brightest value.

    Cameras keep 12 bits in 16-bit files, and dividing those by 65,535 would leave 17 grey levels.

    >>> [white_point(peak) for peak in (200, 3000, 40000)]
    [255, 4095, 65535]
    """
    return next((white for white in WHITES if peak <= white), WHITES[-1])


def to_bytes(values: np.ndarray, white: int) -> np.ndarray:
    """Scale 0 to `white` onto 0 to 255. Values beyond are refused rather than clipped."""
    low, high = values.min(), values.max()
    if not 0 <= low <= high <= white:
        raise HyperghostError(f"its values run from {low} to {high}, outside 0 to {white}")
    return np.rint(values * np.float32(255 / white)).astype(np.uint8)
