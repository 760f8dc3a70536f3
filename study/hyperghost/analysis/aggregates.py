"""The files that `hyperghost aggregate` writes."""

import json
from pathlib import Path

import pandas as pd

from hyperghost.analysis.contrasts import reference
from hyperghost.analysis.frames import KEYS
from hyperghost.analysis.results import Results, rounded
from hyperghost.analysis.samples import ACCURACY, Sample
from hyperghost.studies.spec import Study
from hyperghost.text import csv_text

_ALWAYS_SHOWN = {
    "lorenz": ["original_error", "translated_error", "rotated_error"],
    "scratch": [ACCURACY, "accuracy_gap"],
    "recovery": ["test_error", "table_error"],
    "views": [ACCURACY, "test_auc", "reliance_1", "reliance_2", "reliance_3"],
}


def to_csv(table: pd.DataFrame) -> bytes:
    """Whole numbers stay whole beside empty cells, and text never becomes a formula."""
    cells = table.convert_dtypes()
    for name in cells.select_dtypes("string"):
        cells[name] = cells[name].map(csv_text, na_action="ignore")
    header = [csv_text(name) for name in cells]
    return str(cells.to_csv(index=False, header=header, lineterminator="\n")).encode()


def main_metrics(study: Study, samples: list[Sample]) -> list[str]:
    """Those that the study is about, or else the accuracy on the last split that it has."""
    known = {metric for sample in samples for metric in sample.metrics()}
    compared = [family.metric for family in study.contrasts.values()]
    declared = dict.fromkeys(_ALWAYS_SHOWN.get(study.experiment, []) + compared)
    accuracies = [metric for metric in (ACCURACY, "val_accuracy") if metric in known]
    found = [metric for metric in declared if metric in known] or accuracies[:1] or sorted(known)
    return found or [*declared] or [ACCURACY]


def _metrics(results: Results) -> bytes:
    """For `dvc metrics show`."""
    means = results.means.dropna(subset="mean").set_index([*KEYS, "metric"])["mean"].to_dict()
    found: dict[str, dict[str, dict[str, float]]] = {}
    for name, samples in results.samples.items():
        metrics = main_metrics(results.studies[name], list(samples.values()))
        for cell, sample in samples.items():
            keys = {metric: (name, *cell, metric) for metric in metrics}
            values = {metric: means[key] for metric, key in keys.items() if key in means}
            found.setdefault(name, {})[reference(cell)] = values | {"n": len(sample.finished)}
    return (json.dumps(found, indent=1) + "\n").encode()


def _mean_curves(results: Results) -> pd.DataFrame:
    """For `dvc plots show`."""
    curves = results.curves.query("status == 'finished'").drop(columns=["seed", "status"])
    groups = curves.groupby([*KEYS, "epoch"], sort=False)
    table = groups.mean().assign(n=groups.size()).reset_index()
    return rounded(table.assign(arm=[reference(keys) for keys in table[KEYS[1:]].to_numpy()]))


def aggregates(results: Results) -> dict[Path, bytes]:
    tables = {
        "runs": results.runs,
        "search": results.searches,
        "means": results.means,
        "contrasts": results.contrasts,
        "compute": results.compute,
        "curves": _mean_curves(results),
    }
    folder = results.project.results
    files = {folder / f"{name}.csv": to_csv(table) for name, table in tables.items()}
    return files | {folder / "metrics.json": _metrics(results)}
