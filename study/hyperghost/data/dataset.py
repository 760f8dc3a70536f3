"""What the trainer sees of any data set: a card, and arrays mapped from disk."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import PositiveInt

from hyperghost.schema import Document

Split = Literal["train", "val", "test"]
SPLITS: tuple[Split, ...] = ("train", "val", "test")
Task = Literal["multi-class", "binary-class", "ordinal-regression", "multi-label"]


class Source(Document):
    """Which images a study asks for.

    `dataset` is a MedMNIST name, "digits", or the path of a user's npz, folder or CSV.
    `resize_from` takes MedMNIST's file of that size and resizes it to `size`.
    """

    dataset: str
    size: PositiveInt
    resize_from: PositiveInt | None = None

    @property
    def key(self) -> str:
        """Its name in `results/inputs.json`."""
        origin = f" from {self.resize_from}" if self.resize_from else ""
        return f"{self.dataset} at {self.size}{origin}"


class Card(Document):
    """All that the analysis needs to know about a data set, without its images or labels."""

    sha256: str
    """Of the unpacked images and labels."""
    task: Task
    classes: tuple[str, ...]
    counts: dict[Split, int]
    """Images in each split. A user's data may have no test split."""
    floor: dict[Split, float]
    """Accuracy of always predicting the training split's most common class."""
    duplicates: int
    """Pairs of identical images that lie in different splits."""
    leaked: tuple[int, ...]
    """Positions of the test images that also occur in the training or validation split."""
    white: PositiveInt | None = None
    """The value that became 255, if a user's images have more than 8 bits."""


@dataclass(frozen=True)
class Dataset:
    """Images are uint8, (N, H, W, C) with 1 or 3 channels.

    Labels are int64: (N,) class indices, or (N, classes) of 0 and 1 for a multi-label task.
    """

    card: Card
    images: dict[Split, np.ndarray]
    labels: dict[Split, np.ndarray]
