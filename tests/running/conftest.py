import pytest
from ruamel.yaml import YAML

from hyperghost.project import Project


@pytest.fixture
def make_project(tmp_path, tiny_backbone):
    """Write a small study on the digits, with changes, into a project folder."""

    def make(folder="project", name="study", defaults=None, **changes):
        project = Project(tmp_path / folder)
        project.pipelines.mkdir(parents=True, exist_ok=True)
        base = {"dataset": "digits", "size": 16, "backbone": tiny_backbone, "epochs": 2}
        study = {
            "title": "Small",
            "seeds": 2,
            "defaults": base | {"fraction": 0.05} | (defaults or {}),
            "arms": {"probe": {"method": "probe"}, "R": {"method": "ghost", "layers": "stem"}},
        }
        YAML().dump(study | changes, project.pipelines / f"{name}.yaml")
        return project

    return make
