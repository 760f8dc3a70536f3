import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import hyperghost as hg
from hyperghost.algebras import NAMED

SIDES = "right", "left"


def literal(layer, x, table):
    """One real multiplication at a time, straight from the table."""
    d = len(table)
    y = x.new_zeros(*x.shape[:-1], layer.out_features)
    for a, b, k in table.nonzero().tolist():
        m, n = (a, b) if layer.side == "right" else (b, a)
        y[..., k::d] += table[a, b, k] * x[..., m::d] @ layer.components[n].T
    return y if layer.bias is None else y + layer.bias


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("name", NAMED)
def test_every_algebra_gives_the_literal_product(name, side):
    algebra = hg.algebra(name)
    d = algebra.dim
    x = torch.randn(d, 2 * d, dtype=torch.float64)  # a batch of d invites mixed-up axes
    for fast in {False, d > 1}:
        layer = hg.nn.Linear(2 * d, 3 * d, name, side=side, fast=fast).double()
        assert_close(layer(x), literal(layer, x, algebra.table))


@given(
    batch=st.lists(st.integers(0, 4), max_size=3),
    numbers=st.tuples(st.integers(1, 4), st.integers(1, 4)),
    bias=st.booleans(),
    fast=st.booleans(),
)
def test_any_batch_shape_with_or_without_a_bias(batch, numbers, bias, fast):
    layer = hg.nn.Linear(4 * numbers[0], 4 * numbers[1], bias=bias, fast=fast).double()
    x = torch.randn(layer.in_features, *batch, dtype=torch.float64).movedim(0, -1)
    assert (layer.bias is not None) == bias
    assert_close(layer(x), literal(layer, x, hg.algebra("quaternion").table))


@pytest.mark.parametrize("side", SIDES)
@pytest.mark.parametrize("rows", [0, 1, 3, 200])
def test_a_wide_learned_layer_and_its_gradients_at_any_batch_size(rows, side):
    layer = hg.nn.PHLinear(258, 300, n=3, side=side).double()
    x = torch.randn(rows, 258, dtype=torch.float64, requires_grad=True)
    assert_close(layer(x), literal(layer, x, layer.current_algebra().table))
    dense = torch.nn.functional.linear(x, layer.dense_weight(), layer.bias)
    gradients = [
        torch.autograd.grad(y.square().sum(), [x, *layer.parameters()]) for y in (layer(x), dense)
    ]
    assert_close(*gradients)


def test_a_custom_table():
    algebra = hg.Algebra(torch.randn(3, 3, 3))
    layer, x = hg.nn.Linear(6, 9, algebra, dtype=torch.float64), torch.randn(5, 6).double()
    assert_close(layer(x), literal(layer, x, algebra.table))


def test_the_complex_layer_is_torchs():
    ours, theirs = hg.nn.Linear(6, 10, "complex"), torch.nn.Linear(3, 5, dtype=torch.cfloat)
    theirs.weight.data = torch.complex(*ours.components.detach())
    theirs.bias.data = torch.complex(*hg.nn.unpack(ours.bias.detach(), 2))
    x = torch.randn(4, 3, dtype=torch.cfloat)
    assert_close(ours(hg.nn.pack(x.real, x.imag)), torch.view_as_real(theirs(x)).flatten(-2))


@pytest.mark.parametrize("n", [1, 2, 3, 5])
def test_a_learned_weight_is_a_sum_of_kronecker_products(n):
    layer = hg.nn.PHLinear(2 * n, 3 * n, n=n, bias=False)
    terms = [torch.kron(layer.components[i], layer.table[:, i].T.contiguous()) for i in range(n)]
    assert_close(layer.dense_weight(), sum(terms))
    assert sum(p.numel() for p in layer.parameters()) == n**3 + 2 * n * 3 * n // n


@pytest.mark.parametrize(("name", "side"), list(itertools.product(NAMED, SIDES)))
def test_a_ph_layer_started_from_or_frozen_to_an_algebra_is_that_layer(name, side):
    width = 2 * hg.algebra(name).dim
    fixed, x = hg.nn.Linear(width, width, name, side=side), torch.randn(3, width)
    for learn in True, False:
        layer = hg.nn.PHLinear(width, width, algebra=name, learn_algebra=learn, side=side)
        layer.load_state_dict({"weight": fixed.weight, "bias": fixed.bias}, strict=False)
        assert_close(layer(x), fixed(x))
        assert ("table" in dict(layer.named_parameters())) == learn


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: hg.nn.Linear(10, 8), "in_features is 10.*such as 12"),
        (lambda: hg.nn.PHLinear(6, 8, n=3), "out_features is 8"),
        (lambda: hg.nn.Linear(0, 8), "positive"),
        (lambda: hg.nn.Linear(8.0, 8), "whole number"),
        (lambda: hg.nn.Linear(8, 8, "quaternions"), "did you mean"),
        (lambda: hg.nn.Linear(8, 8, side="top"), "side"),
        (lambda: hg.nn.PHLinear(8, 8), "n must be"),
        (lambda: hg.nn.PHLinear(8, 8, n=2, algebra="quaternion"), "dimension 4"),
        (lambda: hg.nn.Linear(8, 8, fast=True)(torch.ones(2, 16)), "expected 8 channels"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(hg.HyperghostError, match=message):
        make()
