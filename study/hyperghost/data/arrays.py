"""A user's npz in MedMNIST's layout: `train_images` and `train_labels`, then val and test alike."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from hyperghost.data import npz
from hyperghost.data.dataset import Split
from hyperghost.data.labelled import Labelled
from hyperghost.data.limits import check_count, check_pixels
from hyperghost.data.listing import SPLIT_NAMES, class_name
from hyperghost.data.pixels import to_bytes, to_rgb, white_point
from hyperghost.data.store import Contents
from hyperghost.errors import HyperghostError


def read(path: Path, size: int, needed: Sequence[Split], scratch: Path) -> Contents:
    counts = _counts(path)
    splits: list[Split] = [SPLIT_NAMES[name] for name, n in counts.items() for _ in range(n)]
    labelled = _labelled(path, [npz.whole(path, f"{name}_labels") for name in counts], splits)
    keys = [f"{name}_images" for name in counts]
    deep = [key for key in keys if npz.header(path, key).dtype != np.uint8]
    peak = max((float(row.max()) for key in deep for row in npz.rows(path, key)), default=0)
    white = 1 if peak <= 1 else white_point(peak)

    def images() -> Iterator[np.ndarray]:
        for key in keys:
            for index, row in enumerate(npz.rows(path, key)):
                try:
                    pixels = to_bytes(row, white) if key in deep else row
                except HyperghostError as error:
                    raise HyperghostError(f"{path}: {key}[{index}]: {error}") from error
                plain = pixels[..., 0] if pixels.shape[2:] == (1,) else pixels
                yield to_rgb(Image.fromarray(plain), size)

    return labelled.contents(images(), size, white if white > 255 else None, needed, scratch)


def _counts(path: Path) -> dict[str, int]:
    """The images in each split that has any, from the arrays' headers alone."""
    keys, counts = npz.keys(path), {}
    named = [name for name in SPLIT_NAMES if {f"{name}_images", f"{name}_labels"} & set(keys)]
    for name in named or ["train"]:
        for key in (f"{name}_images", f"{name}_labels"):
            if key not in keys:
                raise HyperghostError(
                    f"{path} has no {key}; it holds {', '.join(keys) or 'nothing'}"
                )
        shape, _, dtype = npz.header(path, f"{name}_images")
        labels = npz.header(path, f"{name}_labels").shape
        if shape[:1] == labels[:1] == (0,):
            continue
        laid_out = len(shape) == 3 or (len(shape) == 4 and shape[3] in (1, 3, 4))
        if not laid_out or 0 in shape or dtype.kind not in "buif":
            raise HyperghostError(
                f"{path}: {name}_images is {dtype} of shape {shape}; it must be numbers of shape "
                "(N, height, width) or (N, height, width, channels), with 1, 3 or 4 channels"
            )
        if len(labels) not in (1, 2) or labels[0] != shape[0] or 0 in labels:
            raise HyperghostError(
                f"{path}: {name}_labels has shape {labels}, for {shape[0]} images"
            )
        counts[name] = shape[0]
        check_count(sum(counts.values()), path)
        check_pixels(shape[2], shape[1], path)
    if not counts:
        raise HyperghostError(f"{path} has no images")
    return counts


def _labelled(path: Path, parts: list[np.ndarray], splits: list[Split]) -> Labelled:
    parts = [part.reshape(len(part), -1) for part in parts]
    if len({part.shape[1] for part in parts}) > 1:
        raise HyperghostError(f"{path}: the splits' labels differ in their number of columns")
    labels = np.concatenate(parts)
    if labels.dtype.kind in "buif":
        if not (whole := np.isfinite(labels) & (labels == np.floor(labels))).all():
            raise HyperghostError(f"{path}: the label {labels[~whole][0]} is not a whole number")
        labels = labels.astype(int)
    if labels.shape[1] == 1:
        return Labelled.from_names(path, list(map(class_name, labels[:, 0].astype(str))), splits)
    if labels.dtype != int or not np.isin(labels, (0, 1)).all():
        raise HyperghostError(f"{path}: labels with several columns must all be 0 or 1")
    classes = tuple(map(str, range(labels.shape[1])))
    one_hot = (labels.sum(axis=1) == 1).all()
    return Labelled(path, classes, labels.argmax(axis=1) if one_hot else labels, splits)
