"""One study's share of the results, as its tables and figures need it."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from hyperghost.analysis import Results
from hyperghost.analysis.aggregates import main_metrics
from hyperghost.analysis.means import COLUMNS, has_floor
from hyperghost.analysis.samples import ACCURACY, Sample
from hyperghost.report import wording
from hyperghost.report.protocol import protocol
from hyperghost.studies.comparisons import comparisons

ONE_VIEW = "one_view_accuracy"


class StudyView:
    def __init__(self, results: Results, name: str) -> None:
        self.name = name
        self.results = results
        self.study = results.studies[name]
        self.cells = results.samples[name]
        self.samples = list(self.cells.values())
        self.settings = list(dict.fromkeys(sample.setting for sample in self.samples))
        self.metrics = main_metrics(self.study, self.samples)
        self.exhibits: list[str] = []
        """The names of its tables and figures, once they are made."""
        self.means = self.own(results.means)
        self.contrasts = self.own(results.contrasts)
        self._means = {
            (row["setting"], row["method"], row["metric"]): row
            for row in self.means.to_dict("records")
        }

    def own(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table["study"] == self.name]

    def mean(self, sample: Sample, metric: str) -> dict[str, Any]:
        """Its row of the means; all NaN if it lacks the metric."""
        absent = dict.fromkeys(COLUMNS, float("nan"))
        return self._means.get((sample.setting, sample.arm, metric), absent)

    def parameters(self, sample: Sample) -> int | None:
        return next((record.trainable_params for record in sample.finished.values()), None)

    def one_view(self, sample: Sample) -> str:
        """What an arm that averages over views scores without; nothing for any other arm."""
        if not (getattr(sample.trial, "average_views", False) and sample.finished):
            return ""
        if sample.has(ONE_VIEW):
            row = self.mean(sample, ONE_VIEW)
            return wording.spread(row["mean"], row["sd"], ONE_VIEW)
        for seed, one in self.adapters_in_one_view(sample).items():
            eight = wording.number(sample.finished[seed].metrics[ACCURACY], ACCURACY)
            return f"{wording.number(one, ACCURACY)} (seed {seed}; {eight} in 8)"
        return "not kept"

    def adapters_in_one_view(self, sample: Sample) -> dict[int, float]:
        """By seed, the accuracy of each stored adapter whose record has only the mean of views."""
        path = self.results.project.one_view
        stored = json.loads(path.read_bytes()) if path.exists() else {}
        return {seed: stored[r.id] for seed, r in sample.finished.items() if r.id in stored}

    def comparison(self, row: Any) -> tuple[str, str]:
        """The setting that a contrast's two sides share, if any, and its name."""
        family = self.study.contrasts[row.family]
        studies = self.results.plan.studies
        found = comparisons(studies, self.name, family)
        pairs = next(c.pairs for c in found if (c.first, c.second) == (row.first, row.second))
        sides = [[self.results.cells[pair[side]] for pair in pairs] for side in (0, 1)]
        places = [self._place(side) for side in sides]
        labels = [wording.listed(sample.label for sample in side) for side in sides]
        if places[0] != places[1]:
            labels = [
                f"{label} ({place})" if place else label
                for label, place in zip(labels, places, strict=True)
            ]
        name = family.label if family.label and "arms" in family.pool else " − ".join(labels)
        return places[0] if places[0] == places[1] else "", name

    def _place(self, samples: list[Sample]) -> str:
        study = wording.listed(sample.study for sample in samples if sample.study != self.name)
        settings = {sample.setting for sample in samples}
        return ", ".join(filter(None, (study, "pooled" if len(settings) > 1 else settings.pop())))

    def floors(self, metric: str) -> dict[str, float]:
        """By setting: the accuracy of always naming the most common training class."""
        split = "val" if metric.startswith("val") else "test"
        cards = {sample.setting: sample.card for sample in self.samples}
        return {
            key: card.floor[split] for key, card in cards.items() if card and split in card.floor
        }

    def heading(self, text: str, metrics: Iterable[str] = ()) -> str:
        """What an exhibit shows, with the floor if an accuracy is among the metrics."""
        sets = {s.setting: s.trial.source.dataset for s in self.samples if s.trial.source}
        floors = [
            (f"{wording.number(floor, metric)}%", sets[setting])
            for metric in [metric for metric in metrics if has_floor(metric)][:1]
            for setting, floor in self.floors(metric).items()
        ]
        several = len({floor for floor, _ in floors}) > 1
        told = wording.listed(f"{floor} ({name})" if several else floor for floor, name in floors)
        title = f"{self.study.title}: {text}" if text else self.study.title
        return f"{title}." + (f" Majority-class floor: {told}." if told else "")

    def protocol(self) -> str:
        arms = self.study.arms.items()
        tuned = [(name, key) for name, arm in arms for key in (*arm.search, *arm.reuse)]
        return protocol(self.samples, tuned)

    def caption(self, text: str, metrics: Iterable[str] = ()) -> str:
        return f"{self.heading(text, metrics)} {self.protocol()}"
