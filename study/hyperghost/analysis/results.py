"""Everything that a project's records say, in one object."""

from functools import cached_property
from pathlib import Path

import pandas as pd

from hyperghost.analysis import contrasts, frames, means
from hyperghost.analysis.samples import ACCURACY, Sample, gather
from hyperghost.errors import HyperghostError, check_name
from hyperghost.project import Project
from hyperghost.studies.plan import Plan
from hyperghost.studies.spec import Cell, Family


def rounded(table: pd.DataFrame) -> pd.DataFrame:
    """Six significant digits, which hides the last bits, where processors disagree."""
    floats = table.select_dtypes(float).columns.drop("trainable_params", errors="ignore")
    return table.assign(
        **{name: table[name].map(lambda v: float(f"{round(v, 14):.6g}") + 0) for name in floats}
    )


class Results:
    """Data frames that join on `study`, `setting` and `method`, which is the arm's name."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.plan = Plan(project)
        self.studies = self.plan.studies
        self.samples: dict[str, dict[Cell, Sample]] = {name: {} for name in self.studies}
        for (name, cell), sample in gather(self.plan).items():
            self.samples[name][cell] = sample

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each recorded seed: its config, status and final metrics."""
        return frames.runs(self.plan)

    @cached_property
    def searches(self) -> pd.DataFrame:
        """A row for each trial of a search on validation data, with the chosen ones marked."""
        return frames.searches(self.plan)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """A row for each run and epoch."""
        return frames.curves(self.plan)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """A row for each run and test image. `correct` is the share of its labels that is right."""
        return frames.predictions(self.plan)

    @cached_property
    def compute(self) -> pd.DataFrame:
        """Trials and hours of training, searches included, by study and hardware."""
        return rounded(frames.compute(self.plan))

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row for each arm and metric, with `n` finished seeds of the declared `seeds`."""
        return rounded(means.means(s for own in self.samples.values() for s in own.values()))

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        """A row for each declared comparison, with its interval and verdict."""
        tables = [
            self._judge(name, *family)
            for name, study in self.studies.items()
            for family in study.contrasts.items()
        ]
        if not tables:
            return frames.frame([], contrasts.COLUMNS)
        return pd.concat(tables, ignore_index=True)

    def contrast(
        self,
        study: str,
        *pairs: tuple[str, str],
        margin: float,
        metric: str = ACCURACY,
        lower_is_better: bool = False,
    ) -> pd.DataFrame:
        """Test pairs of your own as one family. Each is first minus second, as in a study file.

        For example, `results.contrast("controls", ("V", "probe"), margin=0.01)`.
        """
        check_name("study", study, self.studies)
        if not pairs:
            raise HyperghostError("a contrast needs a pair of arms, such as ('R', 'probe')")
        values = {"pairs": pairs, "margin": margin, "metric": metric}
        family = Family.parse(values | {"lower_is_better": lower_is_better}, "contrast")
        return self._judge(study, "undeclared", family)

    def _judge(self, study: str, name: str, family: Family) -> pd.DataFrame:
        try:
            return rounded(contrasts.judge(self.studies[study], self.samples[study], name, family))
        except HyperghostError as error:
            raise HyperghostError(f"study {study!r}, contrast {name!r}: {error}") from error

    def __repr__(self) -> str:
        return f"<Results of {len(self.runs)} runs in {', '.join(self.studies)}>"


def load_results(root: str | Path = ".") -> Results:
    """The results of the project in `root`. It reads the study files and records, and no data."""
    return Results(Project(Path(root).expanduser().resolve()))
