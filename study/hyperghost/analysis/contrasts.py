"""Paired comparisons of arms, and their verdicts."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from hyperghost.analysis.frames import frame
from hyperghost.analysis.samples import ACCURACY, UNLEAKED, Sample, is_proportion
from hyperghost.analysis.statistics import difference, holm, verdict
from hyperghost.errors import check_name
from hyperghost.studies.spec import Cell, Family, Study

NO_VERDICT = "no verdict"
_FIGURES = ["difference", "low", "high", "df", "p", "p_holm", "p_equivalence", "p_equivalence_holm"]
COLUMNS = [
    *("study", "family", "first", "second", "metric", "lower_is_better", "margin", "n", "seeds"),
    *(*_FIGURES, "verdict", "note"),
]


def reference(cell: Iterable[str]) -> str:
    """How a study file names the cell."""
    return "/".join(filter(None, cell))


def _obstacle(a: Sample, b: Sample, metric: str) -> str | None:
    """Why no test can be made. Seeds that diverged are not missing at random."""
    if not (a.finished or a.diverged or b.finished or b.diverged):
        return "not run"
    if diverged := a.diverged + b.diverged:
        return f"{diverged} diverged"
    if min(len(a.finished), len(b.finished)) < a.seeds:
        return "seeds are missing"
    if a.seeds < 2:
        return "one seed"
    first, second = a.scores(metric), b.scores(metric)
    if first is None or second is None:
        return f"no {metric} for each test item"
    if first.shape != second.shape or _dataset(a) != _dataset(b):
        return "the test items differ"
    return None


def _dataset(sample: Sample) -> str | None:
    return sample.trial.source.dataset if sample.trial.source else None


def _unshared(a: Sample, b: Sample, paired: list[int]) -> list[str]:
    notes = []
    if any(a.finished[seed].device != b.finished[seed].device for seed in paired):
        notes.append("devices differ")
    if a.trial.columns().get("precision") != b.trial.columns().get("precision"):
        notes.append("precisions differ")
    return notes


def _compare(a: Sample, b: Sample, family: Family) -> dict[str, Any]:
    metric = family.metric
    paired = [seed for seed in a.finished if seed in b.finished]
    obstacle = _obstacle(a, b, metric)
    row: dict[str, Any] = {
        "study": a.study,
        "first": reference((a.setting, a.arm)),
        "second": reference((b.setting, b.arm)),
        "n": len(paired),
        "seeds": a.seeds,
        "note": "; ".join(filter(None, [obstacle, *_unshared(a, b, paired)])),
    } | family.model_dump(exclude={"pairs"})
    first, second = a.scores(metric), b.scores(metric)
    if obstacle is None and first is not None and second is not None:
        found = difference(first, second, is_proportion(metric))
        row["low"], row["high"] = found.interval()
        row |= {"difference": found.mean, "df": found.df, "p": found.p_value()}
        row["p_equivalence"] = found.p_equivalence(family.margin)
    elif paired and metric in a.metrics() and metric in b.metrics():
        gaps = pd.Series(a.values(metric), [*a.finished]) - pd.Series(
            b.values(metric), [*b.finished]
        )
        row["difference"] = gaps.mean()
    return row


def judge(study: Study, samples: Mapping[Cell, Sample], name: str, family: Family) -> pd.DataFrame:
    """A row for each comparison in the family."""
    if known := {metric for sample in samples.values() for metric in sample.metrics()}:
        check_name("metric", family.metric, sorted(known | {ACCURACY, UNLEAKED}))
    rows = (_compare(samples[a], samples[b], family) for a, b in study.compared(family))
    table = frame(rows, COLUMNS).astype(dict.fromkeys(_FIGURES, float))
    table["family"] = name
    table["p_holm"] = holm(table["p"])
    table["p_equivalence_holm"] = holm(table["p_equivalence"])
    sign = -1 if family.lower_is_better else 1
    table["verdict"] = [
        NO_VERDICT
        if pd.isna(row.p)
        else verdict(sign * row.difference, row.p_holm, row.p_equivalence_holm)
        for row in table.itertuples()
    ]
    return table
