import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge, RidgeCV
from timm.layers import Conv2dSame
from torch import nn

import hyperghost as hg
from hyperghost import measures
from hyperghost.algebras import NAMED
from hyperghost.measures import Variant
from hyperghost.measures.information import PENALTIES, paired_gain, ridge_scores
from hyperghost.measures.maps import ghost_maps

EMBEDDABLE = [variant.algebra for variant in measures.VARIANTS if variant.ghosts == "algebra"]
LAYERS = [
    (lambda: nn.Linear(7, 5), (3, 2, 7)),
    (lambda: nn.Conv1d(10, 4, 3, groups=2, bias=False), (2, 10, 6)),
    (lambda: Conv2dSame(3, 4, 3, stride=2), (4, 3, 6, 6)),
    (lambda: nn.Conv3d(8, 2, 2, padding=1, padding_mode="reflect"), (1, 8, 3, 3, 3)),
]


def test_the_variants_hold_every_embeddable_algebra_with_ghosts_up_to_eight_dimensions():
    named = [hg.algebra(name) for name in NAMED]
    expected = {a.name for a in named if 1 < a.dim <= 8 and torch.linalg.det(a.P[0]) != 0}
    assert set(EMBEDDABLE) == expected


@given(st.sampled_from(LAYERS), st.sampled_from(EMBEDDABLE), st.sampled_from(["right", "left"]))
def test_the_literal_product_gives_the_layer_and_its_ghosts(case, algebra, side):
    layer, x = case[0]().double(), torch.randn(case[1]).double()
    product = measures.literal_product(layer, x, algebra, side)
    torch.testing.assert_close(product, hg.ghost_features(layer, x, algebra, side))
    assert measures.embedding_error(layer, x, algebra, side) < 1e-12


def test_the_error_shows_weights_that_are_not_converted(monkeypatch):
    monkeypatch.setattr(torch.linalg, "inv", lambda matrix: torch.eye(len(matrix)))
    assert measures.embedding_error(nn.Linear(8, 4), torch.randn(5, 8)) > 0.1


def test_the_unexplained_share_is_that_of_the_independent_part():
    real = torch.randn(4000, 3) @ torch.randn(3, 6) + 5  # rank-deficient, as at a stem
    explained = (real[:, :2] - 5) / real[:, :2].std(0) + 7

    def share(ghosts):
        return measures.unexplained_share(real[:2000], ghosts[:2000], real[2000:], ghosts[2000:])

    assert share(explained) < 1e-8
    assert share(explained + torch.randn(4000, 2)) == pytest.approx(0.5, abs=0.04)
    assert share(torch.zeros(4000, 2)) == 0


@pytest.mark.parametrize("shape", [(600,), (600, 2)])
def test_a_probe_gains_from_signal_and_not_from_noise(shape):
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=shape)

    def losses(features):
        return measures.probe_losses(features[:300], labels[:300], features[300:], labels[300:])

    noise = rng.normal(size=(600, 400))
    blind = losses(noise[:, :3])
    signal = np.column_stack([noise[:, :3], labels + 0.3 * rng.normal(size=shape)])
    assert blind.mean() == pytest.approx(np.log(2), abs=0.03)
    assert paired_gain(blind, losses(signal))[1] > 0.4
    assert abs(paired_gain(blind, losses(noise))[0]) < 0.05


@pytest.mark.parametrize("features", [5, 60])
def test_ridge_scores_are_scikit_learns(features):
    rng = np.random.default_rng(0)
    x, held_out = rng.normal(size=(2, 30, features))
    x[:, -1] = x[:, -2]
    x -= x.mean(0)
    targets = 3 + x[:, :2] + rng.normal(size=(30, 2))
    scores, held_scores = ridge_scores(x, targets, held_out)
    reference = RidgeCV(PENALTIES).fit(x, targets)
    np.testing.assert_allclose(held_scores, reference.predict(held_out), 1e-6)
    left_out = Ridge(reference.alpha_).fit(x[1:], targets[1:]).predict(x[:1])
    np.testing.assert_allclose(scores[:1], left_out, 1e-6)


def test_a_class_that_training_lacks_costs_a_large_finite_loss():
    x, y = np.arange(20.0)[:, None], np.repeat([0, 2], 10)
    seen, unseen = measures.probe_losses(x, y, [[19.0], [19.0]], [2, 1])
    assert seen < 0.1 and 10 < unseen < 20


def contributions(layer, x, labels, *variants):
    return measures.ghost_contributions(
        layer, x[:200], labels[:200], x[200:], labels[200:], variants
    )


def test_ghosts_reveal_what_a_projection_discards():
    layer = nn.Linear(4, 1, bias=False)
    layer.weight.data = torch.tensor([[1.0, 0, 0, 0]])
    x = torch.randn(400, 4)
    (row,) = contributions(layer, x, (x[:, 1] > 0).long(), Variant("quaternion"))
    assert (row["rank"], row["rank_with_ghosts"]) == (1, 4)
    assert row["unexplained"] == pytest.approx(1, abs=0.05)
    assert 0.3 < row["information_low"] < row["information"] < row["information_high"]


def test_ghosts_of_a_full_rank_layer_add_no_rank_and_no_variance():
    x = torch.randn(400, 3, 4, 4)
    variants = Variant("quaternion"), Variant("octonion", "scrambled")
    rows = contributions(nn.Conv2d(3, 8, 1), x, torch.arange(400) % 3, *variants)
    assert [row["rank_with_ghosts"] for row in rows] == [3, 3]
    assert all(row["unexplained"] < 1e-8 for row in rows)
    assert rows[0]["error"] < 1e-5 and rows[1]["error"] is None


def test_layer_inputs_survive_in_place_changes_and_leave_no_hook():
    model = nn.Sequential(nn.Identity(), nn.ReLU(inplace=True)).eval()
    x = torch.randn(6, 2)
    assert torch.equal(measures.layer_inputs(model, ["0"], x.clone().split(4))["0"], x)
    assert not model[0]._forward_pre_hooks


def test_bad_input_is_named():
    layer, x, y = nn.Linear(4, 4), torch.randn(400, 4), torch.arange(400) % 2
    twice = nn.Sequential(layer, layer)
    for message, call in {
        "singular": lambda: measures.embedding_error(layer, x, "dual"),
        "ReLU is not": lambda: measures.embedding_error(nn.ReLU(), x),
        "no ghosts": lambda: contributions(layer, x, y, Variant("real")),
        "two classes": lambda: contributions(layer, x, 0 * y),
        "labels": lambda: contributions(layer, x, y[:-1]),
        "eval": lambda: measures.layer_inputs(twice, ["0"], [x]),
        "unknown layer": lambda: measures.layer_inputs(twice.eval(), ["7"], [x]),
        "exactly once": lambda: measures.layer_inputs(twice, ["0"], [x]),
    }.items():
        with pytest.raises(hg.HyperghostError, match=message):
            call()


def test_the_maps_of_a_large_image_stay_small():
    image = torch.randint(256, (300, 300, 3), dtype=torch.uint8)
    arrays = ghost_maps(nn.Conv2d(3, 8, 3), image.permute(2, 0, 1)[None].float(), image)
    assert arrays["maps"].shape == (3, 4, 96, 96) and arrays["maps"].dtype == np.uint8
    assert sum(array.nbytes for array in arrays.values()) < 149_000
