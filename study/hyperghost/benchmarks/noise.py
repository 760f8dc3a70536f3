"""A data set of random images, for work whose speed does not depend on what they show."""

import numpy as np

from hyperghost.data.dataset import Card, Dataset, Split


def noise(
    size: int, counts: dict[Split, int], classes: int = 8, multi_label: bool = False
) -> Dataset:
    random = np.random.RandomState(0)
    images = {
        s: random.randint(256, size=(n, size, size, 3), dtype=np.uint8) for s, n in counts.items()
    }
    labels = {
        split: random.randint(2, size=(n, classes)) if multi_label else np.arange(n) % classes
        for split, n in counts.items()
    }
    card = Card(
        sha256="noise",
        task="multi-label" if multi_label else "multi-class",
        classes=tuple(map(str, range(classes))),
        counts=counts,
        floor=dict.fromkeys(counts, 0.5 if multi_label else 1 / classes),
        duplicates=0,
        leaked=(),
    )
    return Dataset(card, images, labels)
