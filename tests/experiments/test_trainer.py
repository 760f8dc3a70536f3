"""No shortcut changes the experiment."""

from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

import hyperghost as hg
from hyperghost.benchmarks.baseline import Baseline
from hyperghost.experiments.transfer import backbones, reader
from hyperghost.experiments.transfer.config import TransferTrial
from hyperghost.experiments.transfer.engine import feed, kernels, matmul, stacking
from hyperghost.experiments.transfer.evaluation import probabilities
from hyperghost.experiments.transfer.trainer import Trainer, train
from hyperghost.trials.metrics import split_metrics

ARMS = {
    "probe": {"method": "probe"},
    "R": {"layers": "stem", "schedule": "constant", "start": "glorot"},
    "V": {"layers": "stem", "reducer": "hypercomplex"},
    "split": {"layers": "stem", "activation": "silu"},
    "late": {"layers": "late", "algebra": "octonion", "smoothing": 0.1},
    "scrambled": {"layers": "middle", "ghosts": "scrambled", "augment": False},
    "unfrozen": {"method": "unfrozen", "layers": "stem", "fraction": 0.5},
    "channelwise": {"layers": "all", "reducer": "channelwise"},
    "gaussian": {"layers": "every", "reducer": "channelwise", "ghosts": "gaussian"},
    "scale-shift": {"method": "scale-shift", "layers": "every"},
    "norm-matched": {"layers": "stem", "ghosts": "norm-matched"},
    "learned": {"method": "learned-algebra", "layers": "plain", "rate": 1e-2},
    "lora": {"method": "lora", "layers": "every"},
    "full": {"method": "full", "rate": 1e-4},
}
# Training loss after two epochs. If these move, raise the method's `version`, or TRAINER_VERSION,
# and add the new figures under the new numerics: stored records no longer describe this code.
GOLDEN = {
    ("probe", "1.1"): 1.268046,
    ("R", "1.1"): 1.157583,
    ("V", "1.1"): 1.635747,
    ("split", "1.1"): 1.125189,
    ("late", "1.1"): 1.256256,
    ("scrambled", "1.1"): 1.054317,
    ("unfrozen", "1.1"): 1.399874,
    ("channelwise", "1.1"): 1.249086,
    ("gaussian", "1.1"): 1.247671,
    ("norm-matched", "1.1"): 1.243562,
    ("learned", "1.1"): 1.186198,
    ("lora", "1.1"): 1.263624,
    ("full", "1.1"): 1.244669,
    ("scale-shift", "1.1"): 1.255338,
}


def losses(outcome):
    return [row[key] for row in outcome.curve for key in ("train_loss", "val_loss")]


def baseline_losses(trial, job):
    baseline, found = Baseline(trial, job), []
    labels = job.dataset.labels["val"]
    for epoch in range(trial.epochs):
        found.append(baseline.epoch(epoch))
        logits = baseline.logits("val")
        scores = logits.sigmoid() if labels.ndim == 2 else logits.softmax(1)
        found.append(split_metrics("val", scores.numpy(), labels)["val_loss"])
    return found


@pytest.mark.parametrize("arm", ARMS)
def test_a_trial_equals_plain_pytorch_and_its_golden_loss(arm, trial, job):
    config = trial(**ARMS[arm])
    (outcome,) = train([config], job())
    assert losses(outcome) == pytest.approx(baseline_losses(config, job()), rel=2e-4)
    assert outcome.curve[-1]["train_loss"] == pytest.approx(GOLDEN[arm, config.numerics], rel=1e-4)


@pytest.mark.parametrize("arm", ["R", "channelwise", "full"])
def test_the_gpu_kernels_equal_plain_pytorch_on_any_device(arm, trial, job, monkeypatch):
    for module in (kernels, stacking):
        monkeypatch.setattr(module, "wants_products", lambda device: True)
    monkeypatch.setattr(matmul, "_ROWS_A_PIECE", 64)
    trials = [trial(**ARMS[arm], seed=seed) for seed in range(2)]
    outcome = train(trials, job())[1]
    assert losses(outcome) == pytest.approx(baseline_losses(trials[1], job()), rel=2e-4)


def test_a_reducer_wider_than_its_batch_equals_plain_pytorch(trial, job):
    settings = [{}, {"ghosts": "none"}, {"reducer": "hypercomplex"}]
    trials = [trial(layers="late", batch_size=4, **changes) for changes in settings]
    for config, outcome in zip(trials, train(trials, job()), strict=True):
        assert losses(outcome) == pytest.approx(baseline_losses(config, job()), rel=2e-4)


def test_a_multi_label_trial_equals_plain_pytorch(trial, job):
    config = trial(layers="stem", smoothing=0.1)
    (outcome,) = train([config], job(multi_label=True))
    assert losses(outcome) == pytest.approx(
        baseline_losses(config, job(multi_label=True)), rel=2e-4
    )
    assert outcome.scores("test_accuracy").mean() == pytest.approx(outcome.metrics["test_accuracy"])


@pytest.mark.parametrize(
    "arms",
    [
        ["probe"] * 5,
        ["R", "R", "V"],
        ["gaussian", "gaussian", "scale-shift", "lora"],
        ["split", "split"],
        ["full", "full"],
    ],
    ids=lambda arms: arms[0],
)
def test_company_changes_nothing(arms, trial, job):
    trials = [
        trial(**ARMS[arm] | {"seed": i, "rate": 1e-4 * (i + 1)}) for i, arm in enumerate(arms)
    ]
    for config, together in zip(trials, train(trials, job()), strict=True):
        (alone,) = train([config], job())
        assert losses(together) == pytest.approx(losses(alone), rel=2e-4)
        assert together.trainable_params == alone.trainable_params


def stream(monkeypatch):
    """Leave no room for a cache, or for the images on a GPU."""
    for module in (feed, reader):
        monkeypatch.setattr(module, "resident_bytes", lambda device: 0)


@pytest.mark.parametrize("rotation", ["quarter-turns", "any-angle"])
def test_trials_of_one_seed_share_a_streamed_prefix(rotation, trial, job, monkeypatch):
    stream(monkeypatch)
    trials = [
        trial(layers="early", rotation=rotation, seed=seed, rate=1e-3 * (i + 1))
        for i, seed in enumerate([7, 2, 7, 2, 5])
    ]
    for config, together in zip(trials, train(trials, job()), strict=True):
        assert losses(together) == pytest.approx(losses(*train([config], job())), rel=2e-4)


def test_caching_streaming_and_splitting_batches_change_nothing(trial, job, monkeypatch):
    trials = [trial(layers="late", seed=seed, epochs=3) for seed in range(3)]
    assert Trainer(trials, job()).learner.feed("train").cache is not None
    cached = train(trials, job())
    stream(monkeypatch)
    monkeypatch.setattr(feed, "images_per_pass", lambda size, device: 9)
    assert Trainer(trials, job()).learner.feed("train").cache is None
    for first, second in zip(cached, train(trials, job()), strict=True):
        assert losses(first) == pytest.approx(losses(second), rel=2e-4)


def test_a_resumed_group_ends_exactly_as_an_unbroken_one(trial, job):
    trials = [
        trial(layers="every", reducer="channelwise", seed=seed, epochs=3) for seed in range(2)
    ]
    shares = []

    def interrupt(share):
        shares.append(share)
        if sum(shares) > 0.5:
            raise KeyboardInterrupt

    broken = job(advance=interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(trials, broken)
    shares.clear()
    resumed = train(trials, replace(broken, advance=shares.append))
    assert shares[0] == pytest.approx(1 / 3)
    for first, second in zip(resumed, train(trials, job()), strict=True):
        assert first.model_dump(exclude={"seconds"}) == second.model_dump(exclude={"seconds"})


def test_a_diverged_trial_is_reported_and_spares_its_group(trial, job):
    sound, wild = (trial(layers="every", reducer="channelwise", rate=rate) for rate in (1e-3, 1e20))
    together, diverged = train([sound, wild], job())
    assert (diverged.status, diverged.metrics, diverged.predictions) == ("diverged", {}, [])
    assert losses(together) == pytest.approx(losses(train([sound], job())[0]), rel=2e-4)


@pytest.mark.parametrize("arm", ["probe", "split", "gaussian", "full"])
def test_the_stored_adapter_gives_the_recorded_results(arm, trial, job, tmp_path):
    config, work = trial(**ARMS[arm], average_views=True), job()
    outcome = train([config.model_copy(update={"seed": 1, "average_views": False}), config], work)[
        1
    ]
    (tmp_path / "adapter").write_bytes(outcome.adapter)
    stock = backbones.pretrained_model(config.backbone, 32, 3, tmp_path)
    model = hg.load_adapter(stock, tmp_path / "adapter")
    found = probabilities(model, work.dataset.images["test"], average_views=True)
    assert found.argmax(1).tolist() == outcome.predictions
    loss = split_metrics("test", found, work.dataset.labels["test"])["test_loss"]
    assert loss == pytest.approx(outcome.metrics["test_loss"], rel=1e-4)
    assert sum(p.numel() for p in model.parameters() if p.requires_grad) == outcome.trainable_params


def test_a_search_trial_learns_nothing_of_the_test_split(trial, job):
    trials = [trial(method="probe", test=when) for when in ("never", "last", "every-epoch")]
    never, last, always = train(trials, job())
    assert "test_" not in never.model_dump_json()
    assert not never.predictions
    assert "test_accuracy" not in last.curve[-1]
    assert always.curve[-1]["test_accuracy"] == pytest.approx(
        last.metrics["test_accuracy"], abs=1e-6
    )


def test_bfloat16_stays_near_float32(trial, job):
    full, half = (
        losses(train([trial(layers="every", reducer="channelwise", precision=p)], job())[0])
        for p in ("float32", "bfloat16")
    )
    assert half != full
    assert half == pytest.approx(full, rel=0.1)


def test_training_leaves_global_state_alone(trial, job):
    state, tf32 = torch.get_rng_state(), torch.backends.cudnn.allow_tf32
    train([trial(layers="stem", start="glorot", epochs=1)], job())
    assert np.array_equal(state, torch.get_rng_state())
    assert torch.backends.cudnn.allow_tf32 == tf32


@pytest.mark.parametrize(
    "name",
    ["test_resnet", "test_convnext", "test_vit", "mobilenetv3_small_050", "edgenext_xx_small"],
)
@pytest.mark.parametrize("layers", ["all", "late"])
def test_other_families_train_as_in_plain_pytorch(name, layers, job, tmp_path):
    model = timm.create_model(name, **backbones.size_arguments(name, 32))
    for tensor in model.parameters():
        tensor.data += 0.02 * torch.randn_like(tensor)  # some start at zero
    save_file(model.state_dict(), tmp_path / f"{name}.safetensors")
    config = {"dataset": "digits", "size": 32, "backbone": name, "epochs": 1, "layers": layers}
    config |= {"method": "ghost", "reducer": "channelwise", "batch_size": 12}
    trials = [TransferTrial(**config, seed=seed).resolved() for seed in range(2)]
    expected = baseline_losses(trials[1], job())
    assert losses(train(trials, job())[1]) == pytest.approx(expected, rel=2e-4)
    x = torch.randn(2, 3, 32, 32)
    expected = model.eval()(x)
    quick = kernels.for_inference(model, torch.device("cpu"))
    torch.testing.assert_close(quick(x), expected, atol=1e-4, rtol=1e-4)
