import pytest
import torch
from scipy.spatial.transform import Rotation
from torch.testing import assert_close

import hyperghost as hg
from hyperghost import nn


def draw(*shape):
    return torch.randn(shape, dtype=torch.float64)


def test_rotations_are_scipys():
    vectors, points = 2 * draw(20, 3), draw(7, 20, 3)
    vectors[0] = 0
    theirs, q = Rotation.from_rotvec(vectors.numpy()), nn.rotation(vectors)
    assert_close(q, torch.tensor(theirs.as_quat(scalar_first=True)))
    expected = torch.stack([torch.tensor(theirs.apply(p.numpy())) for p in points])
    assert_close(nn.rotate(q, points), expected)
    assert_close(nn.rotate(-3 * q, points), expected)
    assert_close(nn.rotate(nn.conjugate(q), expected), points)


def test_a_rotation_is_differentiable_at_zero():
    assert torch.autograd.gradcheck(nn.rotation, torch.zeros(3).double().requires_grad_())


def test_a_rigid_motion_rotates_and_then_translates():
    q, shift, points = draw(4), draw(5, 3), draw(5, 3)
    motion = nn.rigid_motion(q, shift)
    turned = Rotation.from_quat(q.numpy(), scalar_first=True).apply(points.numpy())
    assert_close(nn.move(motion, points), torch.tensor(turned) + shift)
    assert_close(nn.split_motion(2 * motion), ((q / q.norm()).expand(5, 4), shift))


def test_the_dual_quaternion_product_composes_motions():
    first, second = nn.rigid_motion(draw(2, 4), draw(2, 3))
    both, points = hg.algebra("dual-quaternion").multiply(second, first), draw(5, 3)
    assert_close(nn.move(both, points), nn.move(second, nn.move(first, points)))


def vector_network(n):
    layers = nn.VectorLinear(4 * n, 6 * n, n), nn.VectorNorm(6 * n, n), nn.VectorGate(6 * n, n)
    tail = nn.ModReLU(6 * n, n), nn.VectorLinear(6 * n, 2 * n, n)
    return torch.nn.Sequential(*layers, *tail)


@pytest.mark.parametrize(
    ("make", "n", "holds"),
    [
        (lambda: vector_network(3), 3, {"rotation"}),
        (lambda: vector_network(4), 4, {"rotation"}),
        (lambda: nn.Centred(torch.nn.Linear(12, 6)), 3, {"translation"}),
        (lambda: nn.Centred(vector_network(3)), 3, {"rotation", "translation", "rigid"}),
        (lambda: nn.Linear(16, 8, bias=False), 4, set()),
        (lambda: nn.Linear(32, 8, "dual-quaternion", bias=False), 8, set()),
        (torch.nn.ReLU, 3, set()),
    ],
)
def test_what_is_equivariant_and_what_is_not(make, n, holds):
    model = make().double()
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    for motion in "rotation", "translation", "rigid":
        error = nn.equivariance_error(model, draw(10, 4 * n), motion, n=n)
        assert error < 1e-12 if motion in holds else error > 0.1


def test_pooling_by_magnitude_commutes_with_rotation_and_max_pooling_does_not():
    x = draw(2, 6, 8)
    assert nn.equivariance_error(nn.MagnitudePool1d(2, 3), x, dim=1) < 1e-12
    assert nn.equivariance_error(torch.nn.MaxPool1d(2), x, dim=1) > 0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.rotate(draw(3), draw(3)), "a quaternion"),
        (lambda: nn.move(draw(8), draw(4)), "points"),
        (lambda: nn.VectorLinear(4, 6), "in_features is 4"),
        (lambda: nn.equivariance_error(torch.zeros_like, draw(2, 3)), "all zero"),
        (lambda: nn.equivariance_error(torch.neg, draw(2, 3), "rotate"), "did you mean"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(hg.HyperghostError, match=message):
        call()
