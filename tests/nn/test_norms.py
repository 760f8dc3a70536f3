import pytest
import torch
from torch.testing import assert_close

import hyperghost as hg


def correlated(d, *shape):
    """Two numbers of d components a position."""
    mixing = torch.eye(2 * d) + 0.1 * torch.randn(2 * d, 2 * d)
    return (3 * torch.randn(*shape, 2 * d) @ mixing + 5).movedim(-1, 1)


@pytest.mark.parametrize("shape", [(200,), (4, 50), (4, 7, 7), (3, 4, 4, 4)])
@pytest.mark.parametrize("d", [1, 3, 4, 8])
def test_batch_norms_standardise_and_whiten(d, shape):
    x = correlated(d, *shape)
    plain = hg.nn.BatchNorm(2 * d, d)(x).transpose(0, 1).flatten(1)
    assert_close(plain.var(1, correction=0), torch.ones(2 * d), atol=1e-3, rtol=0)
    y = hg.nn.WhiteningBatchNorm(2 * d, d, affine=d != 3)(x)
    assert y.stride() == x.stride()
    for number in y.transpose(0, 1).flatten(1).split(d):
        assert number.mean(1).abs().max() < 1e-4
        assert_close(number @ number.T / number.shape[1], torch.eye(d), atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    "options", [{"momentum": None}, {"momentum": 0.5}, {"track_running_stats": False}]
)
def test_evaluation_agrees_with_training(options):
    norm, x = hg.nn.WhiteningBatchNorm(8, **options), correlated(4, 8, 5)
    torch.nn.init.normal_(norm.weight)
    for _ in range(25):
        trained = norm(x)
    assert_close(norm.eval()(x), trained, atol=1e-4, rtol=0)


def test_evaluation_treats_samples_alone_and_changes_nothing():
    norm, x = hg.nn.WhiteningBatchNorm(8), correlated(4, 20)
    norm(x)
    whole = norm.eval()(x)
    assert_close(norm(x[:1]), whole[:1])
    assert norm.num_batches_tracked == 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("scale", [0, 1e-6, 1, 255, 1e6])
def test_singular_covariances_stay_finite(scale, dtype):
    grey = hg.nn.encode_grey(torch.rand(16, 1, 28, 28)) * torch.tensor([1, 1, 0.7, 0.3]).view(
        4, 1, 1
    )
    for x in grey, torch.randn(2, 4):
        x = (scale * x).to(dtype).requires_grad_()
        norm = hg.nn.WhiteningBatchNorm(4, momentum=None, dtype=dtype)
        y = norm(x)
        y.backward(torch.randn_like(y))
        assert x.grad.isfinite().all()
        assert y.abs().max() < 3 and norm.eval()(x).abs().max() < 3


def test_bad_input_is_refused():
    for kind in hg.nn.BatchNorm, hg.nn.WhiteningBatchNorm:
        with pytest.raises(hg.HyperghostError, match="num_features is 6"):
            kind(6)
        with pytest.raises(hg.HyperghostError, match="expected 8 channels"):
            kind(8)(torch.ones(8, 4))
        with pytest.raises(ValueError, match="more than"):
            kind(8)(torch.ones(1, 8))
