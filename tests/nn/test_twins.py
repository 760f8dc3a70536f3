import pytest
import timm
import torch
from torch import nn
from torch.nn.utils.parametrize import is_parametrized
from torch.testing import assert_close

import hyperghost as hg


def size(model):
    return sum(p.numel() for p in model.parameters())


def tied(model):
    return [name for name, module in model.named_modules() if is_parametrized(module)]


@pytest.fixture(scope="module")
def resnet():
    return timm.create_model("resnet18", num_classes=8, channels=(64, 64, 128, 128))


@pytest.mark.parametrize(("options", "d"), [({"algebra": "quaternion"}, 4), ({"n": 3}, 3)])
def test_a_resnet_twin_trains_with_a_fraction_of_the_weights(resnet, options, d):
    before = {name: value.clone() for name, value in resnet.state_dict().items()}
    twin = hg.nn.twin(resnet, **options)
    assert size(twin) == pytest.approx(size(resnet) / d, rel=0.06)
    assert tied(twin) == [name for name, m in resnet.named_modules() if isinstance(m, nn.Conv2d)]
    assert (hg.nn.algebra_penalty(twin) > 0) == ("n" in options)
    twin.to(memory_format=torch.channels_last)
    x, labels = torch.randn(4, 3, 28, 28), torch.arange(4)
    optimizer, losses = torch.optim.SGD(twin.parameters(), 0.01), []
    for _ in range(3):
        optimizer.zero_grad()
        losses.append(nn.functional.cross_entropy(twin(x), labels))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0] and all(p.grad is not None for p in twin.parameters())
    assert_close(resnet.state_dict(), before)


@pytest.mark.parametrize("kind", ["Conv2d", "ConvTranspose2d"])
def test_a_stem_sees_rgb_as_a_pure_quaternion(kind):
    twin = hg.nn.twin(getattr(nn, kind)(3, 8, 3, bias=False), "quaternion", side="left")
    layer = getattr(hg.nn, kind)(4, 8, 3, bias=False, side="left")
    layer.weight = twin.parametrizations.weight.original
    x = torch.randn(2, 3, 5, 5)
    assert_close(twin(x), layer(hg.nn.encode_rgb(x)))


def test_the_initial_scale_is_kept():
    real = nn.Conv2d(64, 64, 3)
    assert_close(hg.nn.twin(real, n=3).weight.std(), real.weight.std(), rtol=0.05, atol=0)


def test_what_stays_real():
    shared = nn.Linear(8, 8), nn.Linear(8, 8)
    shared[1].weight = shared[0].weight
    grouped = nn.Conv1d(8, 8, 1, groups=2), nn.Conv1d(8, 8, 1, groups=8)
    model = nn.Sequential(*grouped, *shared, nn.Linear(8, 8), nn.Linear(8, 2))
    assert tied(hg.nn.twin(model, "quaternion")) == ["0", "4"]
    assert tied(hg.nn.twin(model, "quaternion", keep=[])) == ["0", "4", "5"]
    assert tied(hg.nn.twin(model, "quaternion", keep="[04]")) == ["5"]


def test_layers_with_their_own_forward_or_whose_weight_is_read_from_outside():
    same = hg.nn.twin(timm.layers.Conv2dSame(4, 8, 3, stride=2), "quaternion")
    assert same(torch.ones(1, 4, 8, 8)).shape == (1, 8, 4, 4)
    block = nn.TransformerEncoderLayer(8, 2, 16, dropout=0, batch_first=True)
    twin, x = hg.nn.twin(block, "quaternion", keep=[]), torch.randn(2, 3, 8)
    assert tied(twin) == ["self_attn", "self_attn.out_proj", "linear1", "linear2"]
    trained = twin(x)
    with torch.no_grad():
        assert_close(twin.eval()(x), trained)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hg.nn.twin(nn.Conv1d(4, 4, 1)), "needs an algebra"),
        (lambda: hg.nn.twin(nn.Linear(4, 4), n=2), "classifier too"),
        (lambda: hg.nn.twin(nn.LazyConv1d(4, 1), n=2), "lazy"),
        (lambda: hg.nn.twin(nn.Conv1d(4, 4, 1), n=2, keep="head"), "unknown module"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(hg.HyperghostError, match=message):
        call()
