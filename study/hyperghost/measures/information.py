"""Class information: the held-out log-loss of a linear probe.

The probe is a ridge regression on the class indicators, followed by a logistic calibration of its
leave-one-out scores. Ridge has a closed form, so better conditioning cannot pass for information,
as it would with an iterative fit that stops early.
"""

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from hyperghost.errors import HyperghostError

PENALTIES = np.logspace(-4, 5, 19)
_LEAST_PROBABILITY = 1e-6


def ridge_scores(
    x: np.ndarray, targets: np.ndarray, held_out: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Leave-one-out and held-out predictions at the best penalty, for features of zero mean.

    scikit-learn's RidgeCV gives the same, but repeats work of cubic cost for each penalty.
    """
    tall = len(x) > x.shape[1]
    gram = torch.tensor(x.T @ x if tall else x @ x.T)
    values, vectors = (part.numpy() for part in torch.linalg.eigh(gram))
    kept = values > 1e-12 * values[-1]
    values, vectors = values[kept], vectors[:, kept]
    u = x @ vectors / np.sqrt(values) if tall else vectors
    mean, squares = targets.mean(0), u**2
    centred = targets - mean
    projected = u.T @ centred

    def errors(penalty: float) -> np.ndarray:
        shrinkage = values / (values + penalty)
        leverage = squares @ shrinkage + 1 / len(x)
        return (centred - u @ (shrinkage[:, None] * projected)) / (1 - leverage[:, None])

    best = min(PENALTIES, key=lambda penalty: np.square(errors(penalty)).sum())
    slopes = x.T @ (u @ (projected / (values + best)[:, None]))
    return targets - errors(best), held_out @ slopes + mean


def _calibrated_losses(
    scores: np.ndarray, labels: np.ndarray, held_out: np.ndarray, held_out_labels: np.ndarray
) -> np.ndarray:
    model = LogisticRegression(C=10, solver="newton-cholesky").fit(scores, labels)
    truth = held_out_labels[:, None] == model.classes_
    return -np.log(np.maximum((model.predict_proba(held_out) * truth).sum(1), _LEAST_PROBABILITY))


def probe_losses(
    features: ArrayLike, labels: ArrayLike, held_out: ArrayLike, held_out_labels: ArrayLike
) -> np.ndarray:
    """The log-loss, in nats, on each held-out item. Nothing about the probe is chosen on those.

    Labels are (N,) classes, or (N, labels) of 0 and 1, for which the losses are averaged.
    """
    x, held_x = np.asarray(features, float), np.asarray(held_out, float)
    y, held_y = (np.column_stack([np.asarray(part)]) for part in (labels, held_out_labels))
    if (len(x), len(held_x)) != (len(y), len(held_y)):
        raise HyperghostError(
            f"{len(x)} and {len(held_x)} items cannot have {len(y)} and {len(held_y)} labels"
        )
    varying = np.flatnonzero((y != y[0]).any(0))
    if not len(varying):
        raise HyperghostError("a probe needs at least two classes among its training items")
    single = y.shape[1] == 1
    targets = (y == np.unique(y) if single else y).astype(float)
    scaler = StandardScaler().fit(x)
    scores, held_scores = ridge_scores(scaler.transform(x), targets, scaler.transform(held_x))
    losses = [
        _calibrated_losses(scores[:, used], y[:, label], held_scores[:, used], held_y[:, label])
        for label in varying
        for used in [slice(None) if single else [label]]
    ]
    return np.mean(losses, 0)


def paired_gain(without: np.ndarray, with_ghosts: np.ndarray) -> tuple[float, float, float]:
    """The mean drop in loss, and its 95% t interval over the items."""
    gains = without - with_ghosts
    mean, half = gains.mean(), stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains)
    return float(mean), float(mean - half), float(mean + half)
