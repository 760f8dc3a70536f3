import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

import hyperghost as hg
from hyperghost.algebras.fast import fast_form

RANKS = {
    "complex": 3, "split-complex": 2, "dual": 3, "quaternion": 8, "coquaternion": 7,
    "tessarine": 6, "klein4": 4, "dual-quaternion": 24, "octonion": 30, "sedenion": 122,
}  # fmt: skip


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("name", RANKS)
def test_a_form_is_exactly_its_table_even_in_half_precision(name, side):
    form = fast_form(name, side)
    assert form.shape[1] == RANKS[name]
    assert torch.equal(torch.einsum("rm,rn,rk->mnk", *form), hg.algebra(name).sided(side))
    assert torch.equal(form.bfloat16().double(), form)


def test_an_algebra_is_recognised_by_its_table_and_not_its_name():
    assert torch.equal(fast_form(hg.clifford(0, 2)), fast_form("quaternion"))
    assert fast_form(hg.Algebra(torch.randn(4, 4, 4), "quaternion")) is None


def test_a_form_cannot_be_changed_by_accident():
    fast_form("complex").zero_()
    assert fast_form("complex").any()


@pytest.mark.parametrize(
    ("layer", "shape", "fast"),
    [
        (lambda: hg.nn.Linear(1024, 1024), (2, 1024), True),
        (lambda: hg.nn.Linear(64, 64), (2, 64), False),
        (lambda: hg.nn.Linear(1024, 1024, fast=False), (2, 1024), False),
        (lambda: hg.nn.Linear(1024, 1024).bfloat16(), (2, 1024), False),
        (lambda: hg.nn.PHLinear(1024, 1024, algebra="quaternion"), (2, 1024), False),
        (lambda: hg.nn.Conv2d(128, 128, 3), (1, 128, 3, 3), True),
        (lambda: hg.nn.Conv2d(128, 128, 1), (1, 128, 3, 3), False),
        (lambda: hg.nn.Conv2d(128, 128, 3, groups=32), (1, 128, 3, 3), False),
    ],
)
def test_only_wide_fixed_layers_take_the_fast_form(layer, shape, fast):
    layer = layer()
    assert (layer._form_for(layer.weight.new_ones(shape)) is not None) == fast


def test_a_wide_quaternion_layer_does_half_the_arithmetic():
    def flops(layer):
        with FlopCounterMode(display=False) as counter:
            layer(torch.ones(128, 1024))
        return counter.get_total_flops()

    assert flops(hg.nn.Linear(1024, 1024)) < 0.55 * flops(torch.nn.Linear(1024, 1024))


def test_the_fast_form_keeps_single_precision():
    layer, x = hg.nn.Linear(1024, 1024), torch.randn(8, 1024)
    exact = torch.nn.functional.linear(
        x.double(), layer.dense_weight().double(), layer.bias.double()
    )
    assert (layer(x) - exact).abs().max() < 1e-5


def test_a_form_cannot_be_forced_where_there_is_none():
    with pytest.raises(hg.HyperghostError, match="fixed algebra"):
        hg.nn.PHLinear(8, 8, algebra="quaternion", fast=True)
