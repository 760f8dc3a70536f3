import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.testing import assert_close

import hyperghost as hg

KINDS = [f"Conv{kind}{axes}d" for kind in ("", "Transpose") for axes in (1, 2, 3)]


@st.composite
def arguments(draw, kind):
    def sizes(low, high):
        one = st.integers(low, high)
        return draw(one | st.tuples(*[one] * int(kind[-2])))

    options = {"kernel_size": sizes(1, 3), "dilation": sizes(1, 2), "bias": draw(st.booleans())}
    options["groups"] = draw(st.sampled_from([1, 2]))
    if "Transpose" in kind:
        return options | {
            "stride": sizes(2, 3),
            "padding": sizes(0, 1),
            "output_padding": sizes(0, 1),
        }
    options["padding_mode"] = draw(st.sampled_from(["zeros", "reflect", "replicate", "circular"]))
    if named := draw(st.sampled_from([None, "same", "valid"])):
        return options | {"padding": named}
    return options | {"stride": sizes(1, 2), "padding": sizes(0, 2)}


def literal(layer, kind, options, x):
    """One of torch's convolutions for each pair of components."""
    d, table = layer.dim, layer.current_algebra().table
    widths = layer.in_channels // d, layer.out_channels // d
    real = getattr(torch.nn, kind)(*widths, **options | {"bias": False})
    axis = -int(kind[-2]) - 1
    parts = hg.nn.unpack(x, d, axis)
    y = [
        0 if layer.bias is None else layer.bias[k::d].view(-1, *[1] * (-axis - 1)) for k in range(d)
    ]
    for a, b, k in table.nonzero().tolist():
        m, n = (a, b) if layer.side == "right" else (b, a)
        real.weight.data = layer.components[n]
        y[k] = y[k] + table[a, b, k] * real(parts[m])
    return hg.nn.pack(*y, dim=axis)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=20)
@given(data=st.data())
def test_all_of_torchs_arguments_give_the_literal_product(kind, data):
    options = data.draw(arguments(kind))
    side = data.draw(st.sampled_from(["right", "left"]))
    batch = data.draw(st.sampled_from([(), (1,), (4,)]))
    for layer in (
        getattr(hg.nn, kind)(8, 16, side=side, **options),
        getattr(hg.nn, kind)(16, 8, side=side, fast=True, **options),
        getattr(hg.nn, f"PH{kind}")(6, 12, n=3, side=side, **options),
    ):
        x = torch.randn(*batch, layer.in_channels, *(5, 6, 5)[: int(kind[-2])]).double()
        assert_close(layer.double()(x), literal(layer, kind, options, x))


@pytest.mark.parametrize("kind", KINDS)
def test_complex_convolutions_are_torchs(kind):
    ours = getattr(hg.nn, kind)(4, 6, 2, "complex", stride=2)
    theirs = getattr(torch.nn, kind)(2, 3, 2, stride=2, dtype=torch.cfloat)
    theirs.weight.data = torch.complex(*ours.components.detach())
    theirs.bias.data = torch.complex(*hg.nn.unpack(ours.bias.detach(), 2))
    x = torch.randn(2, 2, *[4] * int(kind[-2]), dtype=torch.cfloat)
    y = theirs(x)
    assert_close(ours(hg.nn.pack(x.real, x.imag, dim=1)), hg.nn.pack(y.real, y.imag, dim=1))


@pytest.mark.parametrize("fast", [False, True])
def test_output_size_chooses_the_output_padding(fast):
    layer, x = hg.nn.ConvTranspose2d(4, 8, 3, stride=2, fast=fast), torch.randn(2, 4, 4, 4)
    padded = hg.nn.ConvTranspose2d(4, 8, 3, stride=2, output_padding=(1, 0))
    padded.load_state_dict(layer.state_dict())
    assert_close(layer(x, output_size=(10, 9)), padded(x))


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize(
    ("axes", "layout"), [(2, torch.channels_last), (3, torch.channels_last_3d)]
)
def test_channels_last_models_and_inputs(axes, layout, fast):
    layer = getattr(hg.nn, f"Conv{axes}d")(8, 12, 2, fast=fast)
    x = torch.randn(2, 8, *[4] * axes)
    expected = layer(x)
    y = layer.to(memory_format=layout)(x.contiguous(memory_format=layout))
    assert_close(y, expected)
    assert expected.is_contiguous() and y.is_contiguous(memory_format=layout)


def test_an_empty_batch():
    assert hg.nn.Conv2d(4, 8, 3, fast=True)(torch.ones(0, 4, 5, 5)).shape == (0, 8, 3, 3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: hg.nn.Conv2d(3, 8, 3), "in_channels is 3"),
        (lambda: hg.nn.Conv2d(8, 8, 3, groups=4), "each of 4 groups"),
        (lambda: hg.nn.PHConv1d(6, 9, 3, n=3, groups=2), "out_channels is 9"),
        (lambda: hg.nn.Conv2d(8, 8, 3, groups=0), "groups"),
        (lambda: hg.nn.Conv2d(8, 8, 3, padding="same", stride=2), "strided"),
        (lambda: hg.nn.ConvTranspose1d(8, 8, 3, padding_mode="reflect"), "zeros"),
        (lambda: hg.nn.Conv1d(8, 8, 1)(torch.ones(1, 4, 3)), "expected 8 channels"),
        (lambda: hg.nn.Conv1d(8, 8, 1)(torch.ones(1, 8, 3), [3]), "transposed"),
    ],
)
def test_bad_input_is_refused(make, message):
    with pytest.raises(hg.HyperghostError, match=message):
        make()
