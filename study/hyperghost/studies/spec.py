"""The contents of a study file. docs/studies.md describes them for users."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator
from ruamel.yaml import YAML, YAMLError

from hyperghost.errors import HyperghostError, check_name
from hyperghost.schema import Document

Cell = tuple[str, str]
"""A setting and an arm. The setting is "" in a study that has none."""
Name = Annotated[str, Field(pattern=r"^[^/]+$", coerce_numbers_to_str=True)]
ARM_KEYS = ("label", "search", "reuse", "skip")


class Arm(Document):
    """One method under comparison. In the file, its trial settings stand beside these keys."""

    label: str | None = None
    """Its name in tables and figures."""
    search: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """Values to choose among, on validation data and the tuning seed."""
    reuse: dict[str, str] = {}
    """Settings to take from another arm's search, as `study/arm` or `study/setting/arm`."""
    skip: list[Name] = []
    """Settings in which it does not run."""
    config: dict[str, Any] = {}


class Family(Document):
    """Contrasts that share one Holm correction."""

    pairs: list[tuple[str, str]]
    """Each is first minus second. `arm` means within each setting; `setting/arm` is one cell."""
    margin: PositiveFloat
    """Differences smaller than this count as none."""
    metric: str = "test_accuracy"
    lower_is_better: bool = False


class Study(Document):
    title: str
    experiment: str = "transfer"
    seeds: PositiveInt
    order: int = 100
    """Studies run, and are reported, in this order and then by name."""
    keep_adapters: NonNegativeInt = 0
    """How many seeds of each arm have their trained adapter stored."""
    defaults: dict[str, Any] = {}
    settings: dict[Name, dict[str, Any]] = {}
    """Conditions, such as data sets or depths, in each of which every arm runs."""
    arms: Annotated[dict[Name, Arm], Field(min_length=1)]
    contrasts: dict[Name, Family] = {}
    published: dict[Name, tuple[float, float]] = {}
    """For an arm, the mean and standard deviation of a published test accuracy."""

    @model_validator(mode="before")
    @classmethod
    def _gather_configs(cls, values: Any) -> Any:
        def gather(arm: Any) -> Any:
            if not isinstance(arm, dict):
                return arm or {}
            own = {key: value for key, value in arm.items() if key in ARM_KEYS}
            return own | {"config": {key: value for key, value in arm.items() if key not in own}}

        if isinstance(values, dict) and isinstance(values.get("arms"), dict):
            return values | {"arms": {name: gather(arm) for name, arm in values["arms"].items()}}
        return values

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        for arm in self.arms.values():
            for setting in arm.skip:
                check_name("setting", setting, self.settings)
        for name in self.published:
            check_name("arm", name, self.arms)
        for family in self.contrasts.values():
            self.compared(family)
        return self

    def cells(self) -> Iterator[Cell]:
        for setting in self.settings or [""]:
            yield from (
                (setting, name) for name, arm in self.arms.items() if setting not in arm.skip
            )

    def config(self, cell: Cell) -> dict[str, Any]:
        """The settings written for a cell: the arm's, over the setting's, over the defaults."""
        return self.defaults | self.settings.get(cell[0], {}) | self.arms[cell[1]].config

    def label(self, arm: str) -> str:
        return self.arms[arm].label or arm

    def compared(self, family: Family) -> list[tuple[Cell, Cell]]:
        """The pairs of cells that a family compares."""
        cells = list(self.cells())
        pairs: list[tuple[Cell, Cell]] = []
        for first, second in family.pairs:
            found = dict.fromkeys(
                (self.cell(first, setting), self.cell(second, setting))
                for setting in self.settings or [""]
            )
            present = [(a, b) for a, b in found if a != b and a in cells and b in cells]
            if not present:
                raise HyperghostError(f"{first!r} and {second!r} are never two arms that both run")
            pairs += present
        return pairs

    def cell(self, reference: str, setting: str = "") -> Cell:
        """The cell that `arm` or `setting/arm` names."""
        named, _, arm = reference.rpartition("/")
        check_name("arm", arm, self.arms)
        if named:
            check_name("setting", named, self.settings)
        return named or setting, arm


def read_studies(folder: Path) -> dict[str, Study]:
    """Every study file in the folder, by name, in running order."""
    studies = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else []:
        if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith("."):
            if path.stem in studies:
                raise HyperghostError(f"{folder} has two study files named {path.stem!r}")
            try:
                studies[path.stem] = Study.parse(YAML(typ="safe", pure=True).load(path), path)
            except YAMLError as error:
                raise HyperghostError(f"{path} is not valid YAML: {error}") from error
    if not studies:
        raise HyperghostError(f"there is no study file (*.yaml) in {folder}")
    return dict(sorted(studies.items(), key=lambda item: item[1].order))
