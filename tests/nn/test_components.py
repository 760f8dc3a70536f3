"""Packing, encoding, activations and pooling."""

import itertools

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import hyperghost as hg


@given(d=st.integers(1, 5), dim=st.integers(-3, 2))
def test_packing_interleaves_and_unpacking_undoes_it(d, dim):
    parts = torch.randn(d, 2, 3, 4)
    packed = hg.nn.pack(*parts, dim=dim)
    assert torch.equal(packed.select(dim, d + d - 1), parts[-1].select(dim, 1))
    assert torch.equal(torch.stack(hg.nn.unpack(packed, d, dim)), parts)
    assert_close(hg.nn.magnitude(packed, d, dim), parts.norm(dim=0))


@pytest.mark.parametrize(
    ("algebra", "zeros"), [("complex", 1), (3, 0), ("quaternion", 1), ("octonion", 5)]
)
def test_images_are_padded_at_the_front(algebra, zeros):
    images = torch.rand(2, 3, 4, 5)
    assert torch.equal(
        hg.nn.encode_rgb(images, algebra), torch.cat([torch.zeros(2, zeros, 4, 5), images], 1)
    )
    grey = images[:, :1]
    assert torch.equal(
        hg.nn.encode_grey(grey, algebra), hg.nn.encode_rgb(grey.expand(-1, 3, -1, -1), algebra)
    )


def test_a_split_activation_sees_one_component_at_a_time():
    x = torch.randn(2, 8, 3, requires_grad=True)
    assert_close(hg.nn.Split(torch.nn.ReLU(inplace=True), dim=1)(x), x.relu())
    y = hg.nn.Split(torch.nn.Softmax(1), dim=1)(x)
    assert_close(y[:, 1::4], x[:, 1::4].softmax(1))


def test_modrelu_shortens_numbers_without_turning_them():
    layer = hg.nn.ModReLU(6, "complex")
    layer.bias.data = torch.tensor([-2.5, -2.0, 1.0])
    x = torch.tensor([3.0, 4, 1, 1, 0, 0], requires_grad=True)
    assert_close(layer(x), torch.tensor([1.5, 2, 0, 0, 0, 0]))
    assert torch.autograd.grad(layer(x).sum(), x)[0].isfinite().all()


def test_pooling_keeps_the_longest_number_of_each_window():
    x = torch.randn(4, 8, 5, 6)
    y = hg.nn.MagnitudePool2d(3, stride=2, padding=1)(x)
    assert y.shape == (4, 8, 3, 3)
    for b, c, i, j in itertools.product(range(4), (0, 4), range(3), range(3)):
        rows, columns = (slice(max(2 * k - 1, 0), 2 * k + 2) for k in (i, j))
        window = x[b, c : c + 4, rows, columns].flatten(1)
        assert torch.equal(y[b, c : c + 4, i, j], window[:, window.norm(dim=0).argmax()])


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize("batch", [(), (2,)])
def test_pooling_positive_reals_is_max_pooling(axes, batch):
    x, options = torch.rand(*batch, 3, *[6] * axes), {"dilation": 2, "ceil_mode": True}
    ours = getattr(hg.nn, f"MagnitudePool{axes}d")(2, "real", **options)
    assert torch.equal(ours(x), getattr(torch.nn, f"MaxPool{axes}d")(2, **options)(x))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hg.nn.pack(torch.ones(2), torch.ones(3)), "one shape"),
        (lambda: hg.nn.unpack(torch.ones(6)), "whole numbers of 4"),
        (lambda: hg.nn.encode_rgb(torch.ones(8, 8, 3)), "3, H, W"),
        (lambda: hg.nn.encode_grey(torch.ones(8, 8)), "1, H, W"),
        (lambda: hg.nn.Split(torch.nn.ReLU(), torch.nn.ReLU()), "1 or 4"),
        (lambda: hg.nn.MagnitudePool1d(2)(torch.ones(1, 6, 4)), "whole numbers of 4"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(hg.HyperghostError, match=message):
        call()
