from itertools import count

import pytest

from hyperghost.benchmarks.noise import noise
from hyperghost.experiments.transfer.config import TransferTrial
from hyperghost.trials.trial import Job


@pytest.fixture
def trial(tiny_backbone):
    def make(**changes):
        config = {"dataset": "digits", "size": 32, "backbone": tiny_backbone, "epochs": 2}
        return TransferTrial(**config | {"batch_size": 8, "method": "ghost"} | changes).resolved()

    return make


@pytest.fixture
def job(tmp_path, device):
    """Each call gives a job with a checkpoint of its own. The last batch is a short one."""
    numbers = count()

    def make(multi_label=False, **changes):
        data = noise(32, {"train": 36, "val": 10, "test": 12}, 3, multi_label)
        return Job(device, data, tmp_path, tmp_path / f"{next(numbers)}.checkpoint", **changes)

    return make
