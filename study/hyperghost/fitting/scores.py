"""Accuracy with its interval, and the words that `fit` ends with."""

from scipy.stats import binomtest

from hyperghost.fitting.fitted import Fitted

MODEL, PROBE, FLOOR = "adapted model", "linear probe", "majority class"
SPLIT_WORDS = {"train": "training", "val": "validation", "test": "test"}


def interval(accuracy: float, images: int) -> tuple[float, float]:
    """Wilson's 95% interval.

    The labels of one image are not independent, so a multi-label task counts images as well. That
    errs on the wide side.

    >>> [round(end, 3) for end in interval(0.9, 100)]
    [0.826, 0.945]
    """
    low, high = binomtest(round(accuracy * images), images).proportion_ci(method="wilson")
    return float(low), float(high)


def describe(fitted: Fitted) -> str:
    card, split = fitted.data, fitted.split
    note = ", as there is no test split" if split == "val" else ""
    each = " of each label" if card.task == "multi-label" else ""
    lines = [
        f"Accuracy{each} on {card.counts[split]:,} {SPLIT_WORDS[split]} images{note}:",
        f"  {'':14}  accuracy   95% interval    AUC  trainable",
    ]
    for name, score in {MODEL: fitted.model, PROBE: fitted.probe, FLOOR: fitted.floor}.items():
        ends = "{:.1%} to {:.1%}".format(*score.interval)
        auc = "" if score.auc is None else f"{score.auc:.3f}"
        lines.append(
            f"  {name:14}  {score.accuracy:8.1%} {ends:>15} {auc:>5} {score.trainable_params:10,}"
        )
    if card.duplicates:
        lines.append(
            f"Pairs of identical images in different splits: {card.duplicates:,}. "
            "They flatter these figures."
        )
    return "\n".join(lines)
