"""Products in fewer real multiplications than the d² of a table.

A fast form of rank r is three r×d matrices with

    table[m, n, k] = Σ_r left[r, m] · right[r, n] · output[r, k]:

take r combinations of each factor's components, multiply them in pairs, and combine the results.
No form relies on real numbers commuting, so the components may be matrices or filters, and the
r multiplications are then nearly all the work.
"""

from collections.abc import Callable
from functools import cache, reduce

import torch
from torch import Tensor

from hyperghost.algebras.named import algebra
from hyperghost.algebras.table import Algebra, Side

# Strassen's seven products, for 2×2 matrices written row by row.
_STRASSEN = [
    ([1, 0, 0, 1], [1, 0, 0, 1], [1, 0, 0, 1]),
    ([0, 0, 1, 1], [1, 0, 0, 0], [0, 0, 1, -1]),
    ([1, 0, 0, 0], [0, 1, 0, -1], [0, 1, 0, 1]),
    ([0, 0, 0, 1], [-1, 0, 1, 0], [1, 0, 1, 0]),
    ([1, 1, 0, 0], [0, 0, 0, 1], [-1, 1, 0, 0]),
    ([-1, 0, 1, 0], [1, 1, 0, 0], [0, 0, 0, 1]),
    ([0, 1, 0, -1], [0, 0, 1, 1], [1, 0, 0, 0]),
]
# The coquaternions are the real 2×2 matrices. These are 1, i, j and k.
_COQUATERNION_UNITS = [[1, 0, 0, 1], [0, 1, -1, 0], [0, 1, 1, 0], [1, 0, 0, -1]]


def _tensor(values: object) -> Tensor:
    return torch.tensor(values, dtype=torch.float64, device="cpu")


def _entrywise(table: Tensor) -> Tensor:
    """One multiplication for each entry that is not zero."""
    form = torch.eye(len(table), dtype=torch.float64, device="cpu")[table.nonzero().T]
    form[2] *= table[table != 0, None]
    return form


def _walsh(name: str, negate_real_part: bool) -> Tensor:
    """For a table with e_m·e_n = ±e_(m xor n).

    With every sign positive, the Walsh-Hadamard transform does it in d multiplications, and each
    other sign costs one more. Where most units square to -1, negating the real part saves some.
    """
    table = algebra(name).table
    d = len(table)
    hadamard = reduce(torch.kron, [_tensor([[1, 1], [1, -1]])] * (d.bit_length() - 1))
    signs = _tensor([-1 if negate_real_part else 1] + [1] * (d - 1))
    transform = torch.stack([hadamard, hadamard, hadamard * signs / d])
    return torch.cat([transform, _entrywise(table - table.abs() * signs)], dim=1)


def _strassen() -> Tensor:
    units = _tensor(_COQUATERNION_UNITS)
    left, right, output = _tensor(_STRASSEN).unbind(1)
    return torch.stack([left @ units.T, right @ units.T, output @ units.T / 2])


def _tensor_product(outer: str, inner: str) -> Tensor:
    pairs = zip(_FORMS[outer](), _FORMS[inner](), strict=True)
    return torch.stack([torch.kron(a, b) for a, b in pairs])


_FORMS: dict[str, Callable[[], Tensor]] = {
    "complex": lambda: _walsh("complex", True),
    "split-complex": lambda: _walsh("split-complex", False),
    "dual": lambda: _entrywise(algebra("dual").table),
    "quaternion": lambda: _walsh("quaternion", True),
    "coquaternion": _strassen,
    "tessarine": lambda: _tensor_product("split-complex", "complex"),
    "klein4": lambda: _walsh("klein4", False),
    "dual-quaternion": lambda: _tensor_product("dual", "quaternion"),
    "octonion": lambda: _walsh("octonion", True),
    "sedenion": lambda: _walsh("sedenion", True),
}


@cache
def _find(wanted: Algebra) -> Tensor | None:
    return next((form() for name, form in _FORMS.items() if algebra(name) == wanted), None)


def fast_form(of: str | Algebra, side: Side = "right") -> Tensor | None:
    """The matrices for input, weight and output, stacked as (3, r, d). None if none is known.

    An algebra is recognised by its table, whatever it is called.

    >>> fast_form("quaternion").shape
    torch.Size([3, 8, 4])
    """
    form = _find(algebra(of))
    return None if form is None else form[[0, 1, 2] if side == "right" else [1, 0, 2]]
