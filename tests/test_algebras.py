import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import hyperghost as hg
from hyperghost.algebras import NAMED

# commutative, associative, alternative, power-associative, non-degenerate
PROPERTIES = {
    "real": "11111",
    "complex": "11111",
    "split-complex": "11111",
    "dual": "11110",
    "quaternion": "01111",
    "coquaternion": "01111",
    "tessarine": "11111",
    "klein4": "11111",
    "dual-quaternion": "01110",
    "octonion": "00111",
    "sedenion": "00011",
}


@pytest.mark.parametrize("name", NAMED)
def test_properties_of_the_named_algebras(name):
    algebra = hg.algebra(name)
    assert "".join(str(int(tick)) for tick in algebra.properties().values()) == PROPERTIES[name]
    assert algebra.is_unital


def test_quaternion_p_matrices_are_those_of_paper_1():
    assert hg.algebra("quaternion").P.tolist() == [
        [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0], [0, 0, 0, -1]],
        [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1], [0, 0, -1, 0]],
        [[0, 0, 1, 0], [0, 0, 0, -1], [1, 0, 0, 0], [0, 1, 0, 0]],
        [[0, 0, 0, 1], [0, 0, 1, 0], [0, -1, 0, 0], [1, 0, 0, 0]],
    ]


@pytest.mark.parametrize(
    ("name", "squares"),
    [("tessarine", [1, -1, 1, -1]), ("coquaternion", [1, -1, 1, 1]), ("klein4", [1, 1, 1, 1])],
)
def test_unit_squares(name, squares):
    table = hg.algebra(name).table
    assert table[:, :, 0].diagonal().tolist() == squares
    assert table[1, 2, 3] == 1


@given(st.sampled_from(["complex", "quaternion", "octonion"]), st.integers(0, 2**16))
def test_division_algebras_multiply_norms(name, seed):
    algebra = hg.algebra(name)
    x, y = torch.randn(2, algebra.dim, generator=torch.Generator().manual_seed(seed)).double()
    torch.testing.assert_close(algebra.multiply(x, y).norm(), x.norm() * y.norm())


@given(st.integers(0, 2), st.integers(0, 2), st.integers(0, 1))
def test_clifford_algebras_are_associative_with_their_signature(p, q, r):
    algebra = hg.clifford(p, q, r)
    assert algebra.is_associative
    squares = algebra.table[:, :, 0].diagonal()[1 : 1 + p + q + r]
    assert squares.tolist() == [1] * p + [-1] * q + [0] * r
    assert algebra.is_non_degenerate == (r == 0)


def test_a_random_table_has_none_of_the_identities():
    algebra = hg.Algebra(torch.randn(3, 3, 3))
    assert [name for name, holds in algebra.properties().items() if holds] == ["non_degenerate"]


def test_a_named_table_cannot_be_changed_by_accident():
    hg.algebra("complex").table.zero_()
    assert hg.algebra("complex").table.any()


@pytest.mark.parametrize("table", [[[1]], torch.ones(2, 2, 3), [[[float("nan")]]], "text"])
def test_bad_tables_are_refused(table):
    with pytest.raises(hg.HyperghostError, match="multiplication table"):
        hg.Algebra(table)


def test_a_misspelt_algebra_names_the_nearest():
    with pytest.raises(hg.HyperghostError, match="did you mean 'quaternion'"):
        hg.algebra("quaterion")
