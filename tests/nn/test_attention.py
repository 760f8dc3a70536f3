import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import hyperghost as hg


def torchs_copy(layer):
    bias = layer.in_proj.bias is not None
    real = torch.nn.MultiheadAttention(12, 2, bias=bias, batch_first=layer.batch_first)
    real.in_proj_weight.data = layer.in_proj.dense_weight()
    real.out_proj.weight.data = layer.out_proj.dense_weight()
    real.in_proj_bias, real.out_proj.bias = layer.in_proj.bias, layer.out_proj.bias
    return real


@given(
    layout=st.sampled_from(["batch first", "sequence first", "unbatched"]),
    flags=st.tuples(*[st.booleans()] * 6),
    masks=st.sampled_from([None, "shared", "per head"]),
)
def test_it_is_torchs_attention_with_tied_weights(layout, flags, masks):
    cross, bias, padded, boolean, average, learned = flags
    algebra = hg.nn.Learned(3) if learned else "complex"
    layer = hg.nn.MultiheadAttention(12, 2, algebra, bias=bias, batch_first=layout == "batch first")
    batch = () if layout == "unbatched" else (3,)

    def sequence(length):
        x = torch.randn(*batch, length, 12)
        return x.transpose(0, 1) if layout == "sequence first" else x

    def mask(*shape):
        values = torch.randn(shape).index_fill(-1, torch.tensor(0), 0)
        return values > 0.3 if boolean else values

    query, keys = sequence(4), 5 if cross else 4
    inputs = (query, sequence(5), sequence(5)) if cross else (query,) * 3
    options = {"need_weights": True, "average_attn_weights": average}
    if masks:
        options["attn_mask"] = mask(*[6 if batch else 2] * (masks == "per head"), 4, keys)
    if padded:
        options["key_padding_mask"] = mask(*batch, keys)
    assert_close(layer(*inputs, **options), torchs_copy(layer)(*inputs, **options))


@pytest.mark.parametrize("padding", [None, torch.tensor([False, True, False, False])])
def test_causal_attention_needs_no_mask(padding):
    layer, x = hg.nn.MultiheadAttention(8, 2), torch.randn(4, 8)
    future = torch.ones(4, 4, dtype=torch.bool).triu(1)
    assert_close(
        layer(x, key_padding_mask=padding, is_causal=True, need_weights=True),
        layer(x, key_padding_mask=padding, attn_mask=future, need_weights=True),
    )


def test_a_fully_masked_sequence_gives_no_nan():
    layer, x = hg.nn.MultiheadAttention(8, 2, bias=False), torch.randn(4, 8, requires_grad=True)
    y, _ = layer(x, key_padding_mask=torch.ones(4, dtype=torch.bool))
    y.sum().backward()
    assert not y.any() and not x.grad.any()


def test_equation_12():
    layer = hg.nn.PHMultiheadAttention(6, 1, n=3, gate=True, activation=torch.tanh)
    x = torch.randn(5, 6)
    q, k, v = layer.in_proj(x).tanh().split(6, dim=-1)
    assert_close(layer(x)[0], layer.out_proj((q @ k.T / 6**0.5).softmax(-1) @ v) * x)


def test_dropout_acts_only_in_training():
    layer, x = hg.nn.MultiheadAttention(8, 2, dropout=0.5), torch.randn(6, 8)
    assert not torch.equal(layer(x)[0], layer(x)[0])
    assert torch.equal(layer.eval()(x)[0], layer(x)[0])


def test_it_fits_in_torchs_transformer_layer():
    block = torch.nn.TransformerEncoderLayer(8, 2, 16, dropout=0, batch_first=True)
    block.self_attn = hg.nn.MultiheadAttention(8, 2, batch_first=True)
    x = torch.randn(2, 3, 8)
    trained = block(x)
    with torch.no_grad():
        assert_close(block.eval()(x), trained)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_equation_7(axes):
    layer, x = hg.nn.ConvAttention(8, axes=axes), torch.randn(2, 8, *[4] * axes)
    h = layer.features(x)
    gate = layer.gate(layer.mix(torch.cat([h, h], 1)))
    assert_close(layer(x), gate * x)
    layer.activation = torch.nn.Sigmoid()
    assert_close(layer(x[0]), (gate.sigmoid() * x)[0])


def test_bad_input_is_refused():
    with pytest.raises(hg.HyperghostError, match="multiple of 16"):
        hg.nn.MultiheadAttention(8, 4)
    layer, x = hg.nn.MultiheadAttention(8, 2), torch.randn(4, 3, 8)
    with pytest.raises(hg.HyperghostError, match="key_padding_mask must have shape"):
        layer(x, key_padding_mask=torch.zeros(4, 3))
    with pytest.raises(hg.HyperghostError, match="boolean or floating"):
        layer(x, attn_mask=torch.ones(4, 4, dtype=torch.long))
    with pytest.raises(hg.HyperghostError, match="axes"):
        layer(x, x[0])
