"""Seeded, stratified splits that keep identical images together."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import numpy as np


def hold_out(
    rows: Sequence[int], labels: np.ndarray, keys: Sequence[Hashable], share: float
) -> tuple[list[int], list[int]]:
    """Divide `rows` into those kept and about `share` of each class.

    Rows with equal `keys` stay on one side. A class with two distinct images has one on each side,
    and a class with one is kept. A multi-label row counts under its rarest label.
    """
    strata = labels if labels.ndim == 1 else _rarest(labels)
    groups = defaultdict(list)
    for row in rows:
        groups[keys[row]].append(row)
    by_class = defaultdict(list)
    for group in groups.values():
        by_class[strata[group[0]]].append(group)
    random = np.random.RandomState(0)  # unlike a Generator's, its stream is the same in any numpy
    held: set[int] = set()
    for _, members in sorted(by_class.items()):
        count = min(max(1, round(share * len(members))), len(members) - 1)
        held.update(row for i in random.permutation(len(members))[:count] for row in members[i])
    return [row for row in rows if row not in held], sorted(held)


def _rarest(labels: np.ndarray) -> np.ndarray:
    frequency = np.where(labels, labels.sum(axis=0), np.inf)
    return np.where(labels.any(axis=1), frequency.argmin(axis=1), -1)
