"""What holds for every module: gradients, compiling, saving, precision and initialisation."""

import copy

import pytest
import torch
from safetensors.torch import load, save
from torch.testing import assert_close

import hyperghost as hg
from hyperghost import nn

EDGES = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 2]])
MASK = torch.tensor([[False, True, False]] * 3)

# How to make it, the shape of its input, and any other arguments of forward.
LAYERS = {
    "linear": (lambda: nn.Linear(8, 4), (3, 8), {}),
    "fast linear": (lambda: nn.Linear(8, 4, fast=True), (3, 8), {}),
    "ph linear": (lambda: nn.PHLinear(6, 3, n=3), (3, 6), {}),
    "wide ph linear": (lambda: nn.PHLinear(256, 256, n=2), (3, 256), {}),
    "conv": (lambda: nn.Conv1d(4, 8, 3, padding=1, padding_mode="circular"), (2, 4, 3), {}),
    "fast conv": (lambda: nn.Conv2d(8, 8, 2, groups=2, fast=True), (2, 8, 3, 3), {}),
    "ph transposed": (lambda: nn.PHConvTranspose3d(3, 6, 2, n=3), (2, 3, 2, 2, 2), {}),
    "conv attention": (lambda: nn.PHConvAttention(3, n=3), (2, 3, 3, 3), {}),
    "attention": (lambda: nn.PHMultiheadAttention(6, 2, n=3), (3, 2, 6), {"attn_mask": MASK}),
    "graph": (lambda: nn.PHGraphConv(3, 6, n=3), (3, 3), {"graph": EDGES}),
    "batch norm": (lambda: nn.BatchNorm(4), (6, 4, 2), {}),
    "whitening": (lambda: nn.WhiteningBatchNorm(8), (6, 8, 2), {}),
    "pool": (lambda: nn.MagnitudePool2d(2), (2, 8, 4, 4), {}),
    "split": (lambda: nn.Split(torch.nn.PReLU()), (3, 8), {}),
    "modrelu": (lambda: nn.ModReLU(8, dim=1), (3, 8, 2), {}),
    "vectors": (
        lambda: nn.Centred(
            torch.nn.Sequential(nn.VectorLinear(9, 6), nn.VectorNorm(6), nn.VectorGate(6))
        ),
        (3, 9),
        {},
    ),
    "twin": (lambda: nn.twin(torch.nn.Conv2d(3, 4, 2), n=3), (2, 3, 3, 3), {}),
}


@pytest.fixture(params=LAYERS)
def case(request):
    make, shape, options = LAYERS[request.param]
    return make, torch.randn(shape), options


def output(result):
    return result[0] if isinstance(result, tuple) else result


def test_gradients_are_right_and_reach_every_parameter(case):
    make, x, options = case
    layer, x = make().double(), x.double().requires_grad_()
    names, parameters = zip(("", x), *layer.named_parameters(), strict=True)

    def call(x, *values):
        state = dict(zip(names[1:], values, strict=True))
        return output(torch.func.functional_call(layer, state, (x,), options))

    assert torch.autograd.gradcheck(call, parameters, fast_mode=True)
    y = call(*parameters)
    assert all(g.any() for g in torch.autograd.grad(y, parameters, torch.randn_like(y)))


def test_it_compiles_to_one_graph(case):
    make, x, options = case
    layer = make()
    torch.compiler.reset()
    compiled = torch.compile(copy.deepcopy(layer), backend="aot_eager", fullgraph=True)
    x.requires_grad_()
    results = [output(f(x, **options)) for f in (layer, compiled)]
    assert_close(*results)
    assert_close(*(torch.autograd.grad(y.sin().sum(), x) for y in results))


def test_state_dicts_and_copies_keep_the_output(case):
    make, x, options = case
    layer = make()
    layer(x, **options)
    with torch.no_grad():
        for parameter in layer.parameters():
            parameter.add_(torch.randn_like(parameter))
    expected, saved = output(layer.eval()(x, **options)), save(layer.state_dict())
    with torch.device("meta"):
        emptied, assigned = make(), make()
    fresh = make()
    for other in fresh, emptied.to_empty(device="cpu"):
        other.load_state_dict(load(saved))
    assigned.load_state_dict(load(saved), assign=True)
    for other in fresh, emptied, assigned, copy.deepcopy(layer):
        assert_close(output(other.eval()(x, **options)), expected)


def test_half_precision_and_autocast(case):
    make, x, options = case
    layer, x = make(), x.bfloat16()
    expected = output(layer(x.float(), **options))
    with torch.autocast("cpu", torch.bfloat16):
        mixed = output(layer(x.float(), **options))
    half = output(layer.bfloat16()(x, **options))
    assert half.dtype == torch.bfloat16
    for y in mixed, half:
        assert (y - expected).norm() < 0.05 * expected.norm()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_gives_the_same_output_and_gradient(case):
    make, x, options = case
    layer, results = make().double(), []
    for device in "cpu", "cuda":
        moved = x.to(device, torch.float64).requires_grad_()
        y = output(layer.to(device)(moved, **{k: v.to(device) for k, v in options.items()}))
        results.append((y, *torch.autograd.grad(y.sin().sum(), moved)))
    assert_close(*results, check_device=False)


@pytest.mark.parametrize("other", [{"algebra": "tessarine"}, {"side": "left"}])
def test_weights_of_another_algebra_or_side_are_refused(other):
    with pytest.raises(hg.HyperghostError, match="another algebra or side"):
        nn.Linear(8, 8).load_state_dict(nn.Linear(8, 8, **other).state_dict())


@pytest.mark.parametrize("algebra", ["quaternion", "dual-quaternion", "octonion", nn.Learned(3)])
def test_initialisation_preserves_variance(algebra):
    x = torch.randn(8, 96, 64, requires_grad=True)
    for layer in (
        nn.Conv1d(96, 192, 3, algebra, groups=2, stride=2, bias=False),
        nn.ConvTranspose1d(96, 192, 4, algebra, stride=2, bias=False),
    ):
        assert layer(x).var().item() == pytest.approx(1, rel=0.1)
        nn.initialize_(layer, gain=2, mode="fan_out")
        y = layer(x)
        assert torch.autograd.grad(y, x, torch.randn_like(y))[0].var().item() == pytest.approx(
            4, rel=0.1
        )
    linear = nn.Linear(96, 288, algebra, bias=False)
    assert linear(x.mT).var().item() == pytest.approx(1, rel=0.1)
    nn.initialize_(linear, mode="fan_avg")
    assert linear(x.mT).var().item() == pytest.approx(0.5, rel=0.1)


def test_the_penalty_counts_only_learned_tables():
    learned, fixed = nn.PHLinear(4, 4, algebra="quaternion"), nn.Linear(4, 4)
    penalty = nn.algebra_penalty(torch.nn.Sequential(learned, fixed))
    penalty.backward()
    assert penalty == 16 and nn.algebra_penalty(fixed) == 0
    assert torch.equal(learned.table.grad, learned.table.sign())
