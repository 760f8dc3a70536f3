"""What holds for all four experiments."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.metrics import roc_auc_score

from hyperghost.data import Card, Dataset
from hyperghost.errors import HyperghostError
from hyperghost.experiments import registry
from hyperghost.experiments.registry import trial_class
from hyperghost.trials.metrics import auc
from hyperghost.trials.trial import Job

IMAGES = {"dataset": "digits", "size": 16, "width": 6, "batch_size": 16}
CONFIGS = {
    "lorenz": {"algebra": "dual-quaternion", "width": 16, "batch_size": 512},
    "recovery": {"n": 4, "width": 8},
    "scratch": IMAGES | {"n": 2},
    "views": IMAGES | {"n": 3},
}
# A change in these needs a new `version` of the experiment, or a new LOOP_VERSION.
GOLDEN = {
    "lorenz": ("1.1", [0.755132, 0.742802]),
    "recovery": ("1.1", [1.58681, 1.57672]),
    "scratch": ("1.2", [0.449601, 0.65146]),
    "views": ("1.2", [0.394815, 0.660632]),
}
experiments = pytest.mark.parametrize("experiment", CONFIGS)


def dataset(channels=3, labels_each=()):
    """Noise, with the class shown by the last channel alone."""
    random = np.random.RandomState(0)
    counts = {"train": 65, "val": 20, "test": 130}
    labels = {s: (random.rand(n, *labels_each) < 0.3).astype(np.int64) for s, n in counts.items()}
    images = {s: random.randint(128, size=(n, 16, 16, channels)) for s, n in counts.items()}
    for split, own in images.items():
        own[..., -1] += 100 * labels[split].reshape(len(own), -1)[:, :1, None]
    facts = {"sha256": "", "floor": {}, "duplicates": 0, "leaked": ()}
    task = "multi-label" if labels_each else "binary-class"
    card = Card(task=task, classes=("a", "b"), counts=counts, **facts)
    return Dataset(card, {s: own.astype(np.uint8) for s, own in images.items()}, labels)


def train(experiment, path, data=None, advance=lambda share: None, device="cpu", **changes):
    trial = trial_class(experiment)(**{"epochs": 3} | CONFIGS[experiment] | changes).resolved()
    job = Job(torch.device(device), data or dataset(), path.parent, path, advance)
    return registry.train([trial], job)[0]


@experiments
def test_golden_losses(experiment, device, tmp_path):
    outcome = train(experiment, tmp_path / "state", device=device, rate=1e-3)
    numerics, losses = GOLDEN[experiment]
    assert trial_class(experiment)(epochs=1, **CONFIGS[experiment]).numerics == numerics
    found = [outcome.curve[-1][name] for name in ("train_loss", "val_loss")]
    assert found == pytest.approx(losses, rel=2e-3)


@experiments
def test_an_interrupted_trial_ends_as_an_unbroken_one(experiment, tmp_path):
    def stop(share):
        raise KeyboardInterrupt

    whole = train(experiment, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(experiment, tmp_path / "broken", advance=stop)
    for steps in (3, 1):  # from the first epoch's checkpoint, and then from the last one's
        torch.manual_seed(steps)
        shares = []
        resumed = train(experiment, tmp_path / "broken", advance=shares.append)
        assert resumed.model_dump(exclude={"seconds"}) == whole.model_dump(exclude={"seconds"})
        assert (len(shares), sum(shares)) == (steps, pytest.approx(1))


@experiments
def test_items_average_to_their_metric_in_a_small_record(experiment, tmp_path):
    outcome = train(experiment, tmp_path / "state")
    names = outcome.items.keys() & outcome.metrics.keys()
    assert names and len(outcome.model_dump_json()) < 10_000
    for name in names:
        assert outcome.scores(name).mean() == pytest.approx(outcome.metrics[name], 1e-3, 1e-4)


@experiments
def test_a_search_trial_needs_and_shows_no_test_data(experiment, tmp_path):
    data = dataset()
    del data.images["test"], data.labels["test"]
    outcome = train(experiment, tmp_path / "state", data, test="never", epochs=1)
    assert outcome.metrics and all(name.startswith("val_") for name in outcome.metrics)
    assert not outcome.items and not outcome.predictions


@experiments
def test_divergence_is_reported(experiment, tmp_path):
    outcome = train(experiment, tmp_path / "state", rate=1e30)
    assert (outcome.status, outcome.metrics) == ("diverged", {})


def test_seeds_differ_and_leave_the_global_generator_alone(tmp_path):
    before = torch.get_rng_state()
    first, second = (train("recovery", tmp_path / str(seed), seed=seed) for seed in (0, 1))
    assert first.curve != second.curve and torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("shape", [{"channels": 1}, {"labels_each": (2,)}])
def test_the_gap_is_training_minus_test_accuracy(shape, tmp_path):
    outcome = train("scratch", tmp_path / "state", dataset(**shape))
    gap = outcome.metrics["train_accuracy"] - outcome.scores("test_accuracy").mean()
    assert outcome.metrics["accuracy_gap"] == pytest.approx(gap, abs=1e-5)


def test_reliance_finds_the_view_that_shows_the_class(tmp_path):
    metrics = train("views", tmp_path / "state", epochs=8).metrics
    assert metrics["test_auc"] > 0.99 and metrics["reliance_3"] > 0.3
    assert max(metrics["reliance_1"], metrics["reliance_2"]) < 0.02


def test_auc_items_give_the_auc_and_its_sampling_error():
    random, labels = np.random.RandomState(0), (np.arange(200) < 45).astype(int)
    draws = (labels + random.normal(size=(300, 200))).round(1)  # with ties
    items = np.array([auc(np.stack([-scores, scores], 1), labels) for scores in draws])
    assert items[0].mean() == pytest.approx(roc_auc_score(labels, draws[0]))
    assert items.std(1).mean() / 200**0.5 == pytest.approx(items.mean(1).std(), rel=0.1)


def test_unsuitable_data_is_refused(tmp_path):
    data = dataset()
    untested = replace(data, card=data.card.model_copy(update={"counts": {"train": 65}}))
    for message, unsuitable in {
        "three views": dataset(channels=1),
        "two classes": dataset(labels_each=(2,)),
        "no test split": untested,
    }.items():
        with pytest.raises(HyperghostError, match=message):
            train("views", tmp_path / "state", unsuitable)


@pytest.mark.parametrize(
    ("experiment", "config", "message"),
    [
        ("lorenz", {"algebra": "quarternion"}, "did you mean 'quaternion'"),
        ("lorenz", {"algebra": "quaternion", "n": 4}, "not both"),
        ("lorenz", {"network": "equivariant", "n": 3}, "real weights"),
        ("lorenz", {"network": "equivariant", "width": 8}, "multiple of 3"),
        ("lorenz", {"test": "every-epoch"}, "unknown test"),
        ("recovery", {"width": 6}, "multiple of 4"),
        ("scratch", IMAGES | {"n": 4}, "multiple of 4"),
        ("views", IMAGES | {"dataset": "blodmnist"}, "bloodmnist"),
    ],
)
def test_bad_settings_are_refused_before_training(experiment, config, message):
    with pytest.raises(HyperghostError, match=message):
        trial_class(experiment).parse({"epochs": 1} | config, "study").resolved()
