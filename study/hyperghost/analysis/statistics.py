"""Intervals and tests, as plain functions over arrays. docs/statistics.md explains the choices.

Scores are (seeds, items): a metric's value for each training seed on each test item.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri, stdtr, stdtrit

from hyperghost.errors import HyperghostError

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """A mean with its standard error and degrees of freedom."""

    mean: float
    error: float
    df: float

    @property
    def critical(self) -> float:
        return float(stdtrit(self.df, 1 - ALPHA / 2))

    def interval(self) -> tuple[float, float]:
        reach = self.critical * self.error
        return self.mean - reach, self.mean + reach

    def p_value(self) -> float:
        """Two-sided, against a true mean of zero."""
        return min(1.0, 2 * self._tail(abs(self.mean)))

    def p_equivalence(self, margin: float) -> float:
        """Two one-sided tests, against a true mean outside ±margin."""
        return self._tail(margin - abs(self.mean))

    def _tail(self, distance: float) -> float:
        if self.error == 0:
            return float(distance <= 0)
        return float(stdtr(self.df, -distance / self.error))


def estimate(scores: ArrayLike, unseen: float = 0) -> Estimate:
    """The mean, with seeds and items as crossed random effects.

    `unseen` is a variance to add for what a finite sample cannot show. With one seed, only the
    items' share of the error can be estimated; with one item, only the seeds'.

    >>> estimate([[1, 2, 3], [3, 4, 5]]).mean
    3.0
    """
    values = np.asarray(scores, float)
    if values.ndim != 2 or values.size < 2 or not np.isfinite(values).all():
        raise HyperghostError("scores must be finite, (seeds, items), and more than one number")
    seeds, items = values.shape
    mean = values.mean()
    by_seed = values.mean(axis=1, keepdims=True) - mean
    by_item = values.mean(axis=0, keepdims=True) - mean
    dfs = np.maximum([seeds - 1, items - 1, (seeds - 1) * (items - 1)], 1)
    effects = by_seed, by_item, values - mean - by_seed - by_item
    seed, item, noise = np.array([np.mean(effect**2) for effect in effects]) / dfs
    # Both margins' mean squares contain the noise, so neither can truly be smaller than it.
    seed, item = max(seed, noise), max(item, noise)
    variance = seed + item - noise + unseen
    if variance == 0:
        return Estimate(float(mean), 0.0, float(values.size - 1))
    # Satterthwaite's formula is too bold when a few seeds agree by luck, so it is given the upper
    # 75% confidence limit of their variance.
    doubt = (seed - noise) * (dfs[0] / chdtri(dfs[0], 0.75) - 1)
    shares = np.array([seed + doubt, item + unseen, noise]) / (variance + doubt)
    return Estimate(float(mean), float(np.sqrt(variance)), float(1 / np.sum(shares**2 / dfs)))


def difference(first: ArrayLike, second: ArrayLike, proportion: bool = False) -> Estimate:
    """First minus second, paired by seed and by item.

    Two classifiers that agree on every test image may still differ on others. For a proportion,
    the variance therefore includes one more image won by each side.
    """
    a, b = np.asarray(first, float), np.asarray(second, float)
    if a.shape != b.shape:
        raise HyperghostError(f"cannot pair scores of shapes {a.shape} and {b.shape}")
    return estimate(a - b, unseen=2 / a.shape[-1] ** 2 if proportion else 0)


def proportion_interval(scores: ArrayLike) -> tuple[float, float]:
    """Wilson's interval at the effective sample size, which stays in [0, 1] and open at 100%.

    >>> [round(end, 3) for end in proportion_interval(np.ones((3, 156)))]
    [0.976, 1.0]
    """
    found = estimate(scores)
    p, spread = found.mean, found.mean * (1 - found.mean)
    size = spread / found.error**2 if found.error else np.shape(scores)[1]
    k = found.critical**2 / size
    centre, reach = p + k / 2, float(np.sqrt(k * spread + k**2 / 4))
    return max(0.0, (centre - reach) / (1 + k)), min(1.0, (centre + reach) / (1 + k))


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's adjusted p-values. A NaN, for a test not made, stays one but counts in the family.

    >>> holm([0.01, 0.04, np.nan]).round(2)
    array([0.03, 0.08,  nan])
    """
    p = np.asarray(p_values, float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(adjusted, 1)


def verdict(gain: float, p_value: float, p_equivalence: float) -> str:
    """A difference shown to lie within the margin counts as none, even if it is not zero."""
    if p_equivalence < ALPHA:
        return "equivalent"
    if p_value < ALPHA:
        return "better" if gain > 0 else "worse"
    return "inconclusive"
