"""paper/numbers.json: every number, verdict and caption that the Typst sources may use."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from hyperghost.analysis.samples import ACCURACY, Sample
from hyperghost.experiments.plotting import Plot
from hyperghost.report import wording
from hyperghost.report.tabular import Table
from hyperghost.report.view import StudyView
from hyperghost.studies.comparisons import UNLEAKED, reference


def _value(value: Any) -> Any:
    return None if pd.isna(value) else value.item() if isinstance(value, np.generic) else value


def _estimate(value: float, low: float, high: float, metric: str, sign: str = "") -> dict[str, Any]:
    """Raw figures for conditions, and text for sentences."""
    return {"value": _value(value), "low": _value(low), "high": _value(high)} | {
        "text": wording.number(value, metric, sign),
        "interval": wording.interval(low, high, metric),
    }


def _arm(view: StudyView, sample: Sample) -> dict[str, Any]:
    rows = {
        metric: view.mean(sample, metric)
        for metric in sample.metrics()
        if "recall" not in metric or metric in sample.wanted
    }
    chosen = view.results.plan.chosen[view.name, (sample.setting, sample.arm)]
    return {
        "label": sample.label,
        "complete": len(sample.finished) == sample.seeds,
        "seeds": sample.count,
        "parameters": view.parameters(sample),
        "chosen": chosen,
        "one-view": [*view.adapters_in_one_view(sample).values()],
        "published": view.study.published.get(sample.arm),
        "metrics": {m: _estimate(r["mean"], r["low"], r["high"], m) for m, r in rows.items()},
    }


def _study(view: StudyView) -> dict[str, Any]:
    contrasts = [
        {
            key: getattr(row, key)
            for key in ("family", "first", "second", "metric", "verdict", "note")
        }
        | _estimate(row.difference, row.low, row.high, row.metric, "+")
        | {"margin": wording.number(row.margin, row.metric), "within": _value(row.within_margin)}
        for row in view.contrasts.itertuples()
    ]
    configs = [sample.trial.columns() for sample in view.samples]
    keys = ("size", "epochs", "precision", "dataset", "backbone", "schedule")
    return {
        "title": view.study.title,
        "seeds": view.study.seeds,
        "exhibits": view.exhibits,
        **{key: wording.listed(config.get(key) for config in configs) for key in keys},
        "hardware": wording.listed(r.hardware for s in view.samples for r in s.finished.values()),
        "finished": sum(len(sample.finished) for sample in view.samples),
        "declared": sum(sample.seeds for sample in view.samples),
        "arms": {reference(cell): _arm(view, sample) for cell, sample in view.cells.items()},
        "contrasts": contrasts,
    }


def _leak_shift(views: Sequence[StudyView]) -> dict[str, str]:
    """For each data set, the most that removing its leaked test images moves an arm's mean."""
    shifts: dict[str, list[float]] = {}
    for view in views:
        for sample in view.samples:
            if sample.trial.source and UNLEAKED in sample.metrics():
                shift = view.mean(sample, UNLEAKED)["mean"] - view.mean(sample, ACCURACY)["mean"]
                shifts.setdefault(sample.trial.source.dataset, []).append(abs(shift))
    return {name: wording.number(max(values), ACCURACY) for name, values in shifts.items()}


def numbers(
    views: Sequence[StudyView],
    tables: Sequence[Table],
    plots: Sequence[Plot],
    measures: pd.DataFrame,
) -> bytes:
    results = views[0].results
    samples = [sample for view in views for sample in view.samples]
    compute = results.compute.groupby("hardware", sort=False)[["trials", "hours"]].sum()
    content = {
        "studies": {view.name: _study(view) for view in views},
        "tables": {
            t.name: {"caption": t.caption, "header": t.header, "align": t.align, "cells": t.cells}
            for t in tables
        },
        "figures": {
            plot.name: {"caption": plot.caption, "inches": plot.figure.get_figwidth()}
            for plot in plots
        },
        "datasets": {
            key: {"counts": card.counts, "leaked": len(card.leaked)}
            for key, card in results.plan.inputs.datasets.items()
        },
        "leak-shift": _leak_shift(views),
        "compute": [
            {"hardware": row.Index, "trials": row.trials, "hours": f"{row.hours:.2f}"}
            for row in compute.itertuples()
        ],
        "runs": {
            "declared": sum(sample.seeds for sample in samples),
            "finished": sum(len(sample.finished) for sample in samples),
            "diverged": sum(sample.diverged for sample in samples),
        },
        "ghosts": [
            {key: _value(value) for key, value in row.items()}
            for row in measures.to_dict("records")
        ],
    }
    return f"{_lines(content, 4)}\n".encode()


def _lines(value: Any, depth: int) -> str:
    """JSON with a line for each arm, contrast and table row, which keeps diffs readable."""
    whole = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    if depth and len(whole) > 600 and isinstance(value, dict):
        lines = (f"{json.dumps(key)}:{_lines(item, depth - 1)}" for key, item in value.items())
        return "{\n" + ",\n".join(lines) + "\n}"
    if depth and len(whole) > 600 and isinstance(value, list):
        return "[\n" + ",\n".join(_lines(item, 0) for item in value) + "\n]"
    return whole
