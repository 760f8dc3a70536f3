"""A user's labelled images, from any container: checked, and given the splits they lack."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hyperghost.data.dataset import SPLITS, Split, Task
from hyperghost.data.limits import MAX_CLASSES, check_disk, refuse
from hyperghost.data.listing import natural
from hyperghost.data.splitting import hold_out
from hyperghost.data.store import Contents
from hyperghost.errors import HyperghostError

HELD_OUT = 0.2


@dataclass(frozen=True)
class Labelled:
    """Each image's split and label. It refuses classes that cannot be learnt or told apart."""

    origin: Path
    classes: tuple[str, ...]
    labels: np.ndarray
    splits: Sequence[Split]

    def __post_init__(self) -> None:
        if not (train := self.rows("train")):
            raise HyperghostError(f"{self.origin} has no training images")
        if len(self.classes) == 1:
            raise HyperghostError(
                f"{self.origin} has a single class, {self.classes[0]!r}; at least two are needed"
            )
        if len(self.classes) > MAX_CLASSES:
            raise HyperghostError(
                f"{self.origin} has {len(self.classes):,} classes; the limit is {MAX_CLASSES:,}"
            )
        faults = []
        for index in sorted(set(range(len(self.classes))) - self._present(train)):
            found = [split for split in SPLITS if index in self._present(self.rows(split))]
            fault = f"occurs only in {' and '.join(found)}, not in train" if found else "is empty"
            faults.append(f"{self.origin}: the class {self.classes[index]!r} {fault}")
            if len(faults) == 20:
                break
        refuse(faults)

    @classmethod
    def from_names(cls, origin: Path, names: Sequence[str], splits: Sequence[Split]) -> "Labelled":
        index = {name: i for i, name in enumerate(sorted(set(names), key=natural))}
        return cls(origin, tuple(index), np.array([index[name] for name in names], int), splits)

    @property
    def task(self) -> Task:
        if self.labels.ndim == 2:
            return "multi-label"
        return "binary-class" if len(self.classes) == 2 else "multi-class"

    def rows(self, split: Split) -> list[int]:
        return [row for row, each in enumerate(self.splits) if each == split]

    def _present(self, rows: list[int]) -> set[int]:
        labels = self.labels[rows]
        return set((labels.nonzero()[1] if labels.ndim == 2 else labels).tolist())

    def contents(
        self,
        images: Iterable[np.ndarray],
        size: int,
        white: int | None,
        needed: Sequence[Split],
        scratch: Path,
    ) -> Contents:
        """Pool the RGB images on disk, since the split must know which of them are identical."""
        pool, length = scratch / "pool", size * size * 3
        check_disk(2 * len(self.labels) * length, scratch)
        digests, grey = [], True
        with pool.open("wb") as file:
            for image in tqdm(images, "reading", len(self.labels), leave=False, disable=None):
                file.write(pixels := image.tobytes())
                digests.append(hashlib.sha256(pixels).digest())
                grey = grey and bool((image == image[..., :1]).all())

        def pooled(rows: list[int]) -> Iterator[np.ndarray]:
            with pool.open("rb") as file:
                for row in rows:
                    file.seek(row * length)
                    image = np.frombuffer(file.read(length), np.uint8).reshape(size, size, 3)
                    yield image[..., :1] if grey else image

        rows = {split: self.rows(split) for split in SPLITS}
        for split in needed:
            if not rows[split]:
                rows["train"], rows[split] = hold_out(rows["train"], self.labels, digests, HELD_OUT)
            if not rows[split]:
                raise HyperghostError(
                    f"{self.origin} is too small to hold out a {split} split: "
                    "no class has two different training images to divide"
                )
        return Contents(
            self.task,
            self.classes,
            {split: pooled(each) for split, each in rows.items() if each},
            {split: self.labels[each] for split, each in rows.items() if each},
            white,
        )
