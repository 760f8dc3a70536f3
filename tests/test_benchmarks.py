"""That the benchmarks run and do their sums. Speed itself is never asserted."""

import json
from functools import partial

import pytest
import torch

from hyperghost.benchmarks import library, output, training
from hyperghost.benchmarks.contest import Rival, contest
from hyperghost.benchmarks.timing import Row, rows
from hyperghost.cli import main

CPU = torch.device("cpu")


def test_speed_ups_are_against_the_first_row_and_judged_by_their_targets():
    found = rows("work", {"plain": 6.0, "quick": 2.0, "slow": 4.0}, {"quick": 3, "slow": 3})
    assert [output.line(row) for row in found] == [
        "| work | plain | 6 s | 1.00× |  |",
        "| work | quick | 2 s | 3.00× | 3×, met |",
        "| work | slow | 4 s | 1.50× | 3×, missed |",
    ]


def test_a_contest_times_each_rival_in_its_own_process():
    found = contest("work", {"only": Rival(partial(partial, abs, 1), 1, target=2)}, CPU, 1)
    assert [(row.implementation, row.speedup, row.target) for row in found] == [("only", 1, 2)]


def test_the_training_rivals_do_their_work(tiny_backbone, tmp_path, monkeypatch):
    def run_once(work, rivals, device, repeats):
        for name, rival in rivals.items():
            rival.prepare()()
            yield Row(work, name, rival.scale, 1, rival.target)

    monkeypatch.setattr(training, "BACKBONE", tiny_backbone)
    monkeypatch.setattr(training, "contest", run_once)
    plain, one, _ = training.run(CPU, True, tmp_path)
    assert plain.seconds == one.seconds == pytest.approx(11_959 * 15 / 256)


def test_the_command_prints_json(monkeypatch, capsys):
    monkeypatch.setattr(library, "MODELS", ("test_resnet",))
    assert main(["bench", "library", "--quick", "--json", "--device=cpu"]) == 0
    found = json.loads(capsys.readouterr().out)["suites"]["library"]
    works = {row["work"].split(": ")[1] for row in found}
    assert works == {"adapt", "step, batch 1", "merge", "inference"}
