"""One study's share of the results, as its tables and figures need it."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from hyperghost.analysis import Results
from hyperghost.analysis.aggregates import main_metrics
from hyperghost.analysis.means import COLUMNS
from hyperghost.analysis.samples import Sample, is_proportion
from hyperghost.report import wording


class StudyView:
    def __init__(self, results: Results, name: str) -> None:
        self.name = name
        self.results = results
        self.study = results.studies[name]
        self.cells = results.samples[name]
        self.samples = list(self.cells.values())
        self.settings = list(dict.fromkeys(sample.setting for sample in self.samples))
        self.metrics = main_metrics(self.study, self.samples)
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

    def sample(self, reference: str) -> Sample:
        return self.cells[self.study.cell(reference)]

    def comparison(self, row: Any) -> tuple[str, str]:
        """The setting that a contrast's two arms share, if any, and its name."""
        a, b = self.sample(row.first), self.sample(row.second)
        if a.setting == b.setting:
            return a.setting, f"{a.label} − {b.label}"
        return "", f"{a.label} ({a.setting}) − {b.label} ({b.setting})"

    def floors(self, metric: str) -> dict[str, float]:
        """By setting: the accuracy of always naming the most common training class."""
        split = "val" if metric.startswith("val") else "test"
        cards = {sample.setting: sample.card for sample in self.samples}
        return {
            key: card.floor[split] for key, card in cards.items() if card and split in card.floor
        }

    def caption(self, text: str, metrics: Iterable[str] = ()) -> str:
        """With the protocol, and the floor if an accuracy is among the metrics shown."""
        floors = [
            f"{wording.number(floor, metric)}%" + (f" ({setting})" if setting else "")
            for metric in [*filter(is_proportion, metrics)][:1]
            for setting, floor in self.floors(metric).items()
        ]
        if len({floor.split()[0] for floor in floors}) == 1:
            floors = floors[0].split()[:1]
        floor = f" Majority-class floor: {wording.listed(floors)}." if floors else ""
        title = f"{self.study.title}: {text}" if text else self.study.title
        return f"{title}.{floor} {wording.protocol(self.samples)}"
