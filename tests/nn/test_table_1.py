"""Table 1 of the inductive-biases paper, which prints w·x."""

import pytest
import torch

import hyperghost as hg

# Commutative, associative, alternative, power-associative; then which ±W_n fills each block.
TABLE_1 = {
    "real": ([True, True, True, True], "+0"),
    "complex": (
        [True, True, True, True],
        """
        +0 -1
        +1 +0
        """,
    ),
    "quaternion": (
        [False, True, True, True],
        """
        +0 -1 -2 -3
        +1 +0 -3 +2
        +2 +3 +0 -1
        +3 -2 +1 +0
        """,
    ),
    "tessarine": (
        [True, True, True, True],
        """
        +0 -1 +2 -3
        +1 +0 +3 +2
        +2 -3 +0 -1
        +3 +2 +1 +0
        """,
    ),
    "dual-quaternion": (
        [False, True, True, True],
        """
        +0 -1 -2 -3  .  .  .  .
        +1 +0 -3 +2  .  .  .  .
        +2 +3 +0 -1  .  .  .  .
        +3 -2 +1 +0  .  .  .  .
        +4 -5 -6 -7 +0 -1 -2 -3
        +5 +4 -7 +6 +1 +0 -3 +2
        +6 +7 +4 -5 +2 +3 +0 -1
        +7 -6 +5 +4 +3 -2 +1 +0
        """,
    ),
    "octonion": (
        [False, False, True, True],
        """
        +0 -1 -2 -3 -4 -5 -6 -7
        +1 +0 -3 +2 -5 +4 +7 -6
        +2 +3 +0 -1 -6 -7 +4 +5
        +3 -2 +1 +0 -7 +6 -5 +4
        +4 +5 +6 +7 +0 -1 -2 -3
        +5 -4 +7 -6 +1 +0 +3 -2
        +6 -7 -4 +5 +2 -3 +0 +1
        +7 +6 -5 -4 +3 +2 -1 +0
        """,
    ),
}


def printed_matrix(name, w):
    def entry(cell):
        return 0.0 if cell == "." else float(f"{cell[0]}1") * w[int(cell[1])]

    rows = TABLE_1[name][1].strip().splitlines()
    return torch.tensor([[entry(cell) for cell in row.split()] for row in rows])


@pytest.mark.parametrize("name", TABLE_1)
def test_layers_multiply_by_the_printed_matrix(name):
    d = hg.algebra(name).dim
    linear = hg.nn.Linear(d, d, name, bias=False, side="left")
    expected = printed_matrix(name, linear.weight.flatten().tolist())
    torch.testing.assert_close(linear(torch.eye(d)).T, expected)

    conv = hg.nn.Conv1d(d, d, 1, name, bias=False, side="left")
    expected = printed_matrix(name, conv.weight.flatten().tolist())
    torch.testing.assert_close(conv(torch.eye(d)), expected)


@pytest.mark.parametrize("name", TABLE_1)
def test_a_layers_algebra_has_the_printed_properties(name):
    d = hg.algebra(name).dim
    found = hg.nn.PHLinear(d, d, algebra=name, side="left").current_algebra()
    assert found == hg.algebra(name)
    names = "commutative", "associative", "alternative", "power_associative"
    assert [found.properties()[p] for p in names] == TABLE_1[name][0]
