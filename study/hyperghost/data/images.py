"""Image files, decoded in the same way for training and for prediction."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from hyperghost.data.limits import MAX_PIXELS, check_pixels, refuse
from hyperghost.data.pixels import WHITES, to_bytes, to_rgb, white_point
from hyperghost.errors import HyperghostError

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".webp"}
# Images in these formats are refused by name: passing over them would drop data unnoticed.
SUFFIXES |= {".avif", ".dcm", ".dng", ".gif", ".heic", ".heif", ".jp2", ".pgm", ".ppm"}

T = TypeVar("T")

# Pillow warns from 89 megapixels, and the limit that counts here is MAX_PIXELS.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def is_image(name: str) -> bool:
    return name[name.rfind(".") :].lower() in SUFFIXES


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    """The image, not yet decoded. Whatever goes wrong in the block is blamed on the file."""
    try:
        # Given a name, Pillow memory-maps an uncompressed TIFF, and scrambles it if it is rotated.
        with path.open("rb") as file, Image.open(file, formats=FORMATS) as image:
            check_pixels(*image.size, "its size")
            if _is_stack(image):
                raise HyperghostError("it holds several frames; save each as its own file")
            yield image
    except FileNotFoundError as error:
        raise HyperghostError(f"{path}: there is no such file") from error
    except UnidentifiedImageError as error:
        raise HyperghostError(f"{path}: damaged, or not one of {', '.join(FORMATS)}") from error
    except Image.DecompressionBombError as error:
        raise HyperghostError(f"{path}: beyond the limit of {MAX_PIXELS:,} pixels") from error
    except HyperghostError as error:
        raise HyperghostError(f"{path}: {error}") from error
    except Exception as error:  # Pillow's decoders raise many kinds of error on damaged files
        raise HyperghostError(f"{path}: cannot be read ({error})") from error


def _is_stack(image: Image.Image) -> bool:
    """A phone's JPEG (MPO) and a TIFF with a thumbnail have more frames, yet are one picture."""
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return False
    size = image.size
    image.seek(1)
    stack = image.size == size
    image.seek(0)
    return stack


def _peak(path: Path) -> int | None:
    with _opened(path) as image:
        return int(np.asarray(image).max()) if image.mode.startswith("I") else None


def decode(path: Path, size: int, white: int | None = None) -> np.ndarray:
    """The upright image as uint8 (size, size, 3). `white` is the top of a 16-bit image's range."""
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            top = 1 if image.mode == "F" else white or WHITES[-1]
            return to_rgb(Image.fromarray(to_bytes(np.asarray(image), top)), size)
        return to_rgb(image, size)


def _each(function: Callable[[Path], T], paths: Sequence[Path]) -> Iterator[T]:
    """Results in order, from a few threads. All the bad files are named at the end."""

    def attempt(path: Path) -> T | HyperghostError:
        try:
            return function(path)
        except HyperghostError as error:
            return HyperghostError(str(error))  # the traceback would keep the pixels alive

    faults: list[str] = []
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        for start in range(0, len(paths), 64):
            for result in pool.map(attempt, paths[start : start + 64]):
                if isinstance(result, HyperghostError):
                    faults.append(str(result))
                elif not faults:
                    yield result
    refuse(faults)


def survey(paths: Sequence[Path]) -> int | None:
    """Check every file's header, and return the white point of those with more than 8 bits."""
    peaks = [peak for peak in _each(_peak, paths) if peak is not None]
    return white_point(max(peaks)) if peaks else None


def decode_all(paths: Sequence[Path], size: int, white: int | None) -> Iterator[np.ndarray]:
    return _each(partial(decode, size=size, white=white), paths)
