"""Ways to build an algebra from smaller ones."""

from itertools import combinations

import torch

from hyperghost.algebras.table import Algebra
from hyperghost.errors import HyperghostError


def cayley_dickson(*squares: float) -> Algebra:
    """Double the reals once for each argument, which is the square of the new unit.

    Each doubling multiplies pairs as (a, b)(c, d) = (ac + square·d*b, da + bc*).

    >>> cayley_dickson(-1, -1, -1).properties()["associative"]
    False
    """
    table = torch.ones(1, 1, 1, dtype=torch.float64, device="cpu")
    for square in squares:
        n = len(table)
        conjugate = table.new_tensor([1.0] + [-1.0] * (n - 1))[None, :, None]
        swapped = table.transpose(0, 1)
        doubled = table.new_zeros(2 * n, 2 * n, 2 * n)
        doubled[:n, :n, :n] = table
        doubled[n:, n:, :n] = square * swapped * conjugate
        doubled[:n, n:, n:] = swapped
        doubled[n:, :n, n:] = table * conjugate
        table = doubled
    return Algebra(table, f"cayley-dickson({', '.join(map(str, squares))})")


def clifford(p: int, q: int = 0, r: int = 0) -> Algebra:
    """Cl(p, q, r): generators that square to +1, -1 and 0, with blades ordered by grade.

    >>> clifford(0, 2) == cayley_dickson(-1, -1)
    True
    """
    if min(p, q, r) < 0 or p + q + r > 8:
        raise HyperghostError(f"a signature needs 0 to 8 generators in all, not {(p, q, r)}")
    squares = [1] * p + [-1] * q + [0] * r
    generators = range(len(squares))
    blades = [b for grade in range(len(squares) + 1) for b in combinations(generators, grade)]
    index = {blade: i for i, blade in enumerate(blades)}
    table = torch.zeros(3 * (len(blades),), dtype=torch.float64, device="cpu")
    for a in blades:
        for b in blades:
            sign = (-1) ** sum(i > j for i in a for j in b)
            for shared in set(a) & set(b):
                sign *= squares[shared]
            table[index[a], index[b], index[tuple(sorted(set(a) ^ set(b)))]] = sign
    return Algebra(table, f"clifford({p}, {q}, {r})")


def tensor_product(outer: Algebra, inner: Algebra) -> Algebra:
    """The algebra whose unit `i * inner.dim + j` is the product of the commuting e_i and f_j."""
    return Algebra(torch.kron(outer.table, inner.table), f"{outer.name} ⊗ {inner.name}")
