import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

DEMO = Path(__file__).parents[2] / "scripts" / "demo.py"
STUDY = """
title: Tiny
seeds: 2
defaults: {dataset: digits, size: 32, fraction: 0.1, backbone: %s, epochs: 1}
arms:
  probe: {method: probe}
  R: {method: ghost, layers: stem}
contrasts:
  gain: {margin: 0.01, pairs: [[R, probe]]}
"""


def run(*command, **options):
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def stages(output):
    return re.findall(r"Running stage '(\w+)'", output)


def records(folder):
    return {path: path.stat().st_mtime_ns for path in (folder / "results" / "records").iterdir()}


def test_dvc_goes_from_images_to_a_pdf_and_repeats_only_what_is_missing(tmp_path, tiny_backbone):
    study, folder = tmp_path / "tiny.yaml", tmp_path / "project"
    study.write_text(STUDY % tiny_backbone)
    output = run(DEMO, folder, study)
    assert sorted(stages(output)) == ["aggregate", "embed", "fetch", "render", "train"]
    assert "| R − probe | 2 |" in output
    assert Path(output.rpartition("PDF: ")[2].strip()).read_bytes().startswith(b"%PDF")
    metrics = json.loads(run("-m", "dvc", "metrics", "show", "--json", cwd=folder))
    assert metrics[""]["data"]["results/metrics.json"]["data"]["tiny"]["R"]["n"] == 2
    assert "index.html" in run("-m", "dvc", "plots", "show", cwd=folder)

    assert stages(run(DEMO, folder, study)) == []

    before = records(folder)
    lost = next(path for path in before if json.loads(path.read_text())["config"]["layers"])
    accuracy = json.loads(lost.read_text())["metrics"]["test_accuracy"]
    lost.unlink()
    (folder / "paper" / "notes.typ").write_text("mine")
    assert stages(run(DEMO, folder, study)) == ["train", "aggregate", "render"]
    assert [path for path, time in records(folder).items() if time != before[path]] == [lost]
    assert json.loads(lost.read_text())["metrics"]["test_accuracy"] == pytest.approx(accuracy)
    assert (folder / "paper" / "notes.typ").read_text() == "mine"
