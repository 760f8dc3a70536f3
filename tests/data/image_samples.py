"""Small sets of images for the tests of reading and of fitting."""

import numpy as np
from PIL import Image


def picture(seed, shade=0, side=16):
    """Noise in a brightness band that depends on `shade`, so that classes can be learnt."""
    low = (20, 150, 85)[shade]
    return np.random.default_rng([seed, shade]).integers(low, low + 60, (side, side, 3), np.uint8)


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def write_classes(root, names=("cat", "dog"), count=5, first=0):
    for shade, name in enumerate(names):
        for index in range(first, first + count):
            save(picture(index, shade), root / name / f"{index:02}.png")
    return root
