"""An algebra given by its multiplication table, and the properties read off that table."""

from functools import cached_property
from typing import Any, Literal

import torch
from torch import Tensor

from hyperghost.errors import HyperghostError, check_name

Side = Literal["right", "left"]
"""Where the weight stands: "right" is x·w, "left" is w·x."""


def _vanishes(values: Tensor) -> bool:
    return bool(values.abs().max() < 1e-9)


class Algebra:
    """A real algebra: `table[m, n, k]` is the coefficient of e_k in e_m · e_n.

    >>> complex_numbers = Algebra([[[1, 0], [0, 1]], [[0, 1], [-1, 0]]])
    >>> complex_numbers.multiply(torch.tensor([1.0, 2.0]), torch.tensor([3.0, 4.0]))
    tensor([-5., 10.])
    """

    def __init__(self, table: Any, name: str = "custom") -> None:
        try:
            values = torch.as_tensor(table, dtype=torch.float64, device="cpu").detach().clone()
        except (TypeError, ValueError) as error:
            raise HyperghostError(f"a multiplication table must hold numbers: {error}") from error
        if values.ndim != 3 or len(set(values.shape)) != 1 or not values.numel():
            raise HyperghostError(
                f"a multiplication table must have shape (d, d, d), not {tuple(values.shape)}"
            )
        if not values.isfinite().all():
            raise HyperghostError("a multiplication table must be finite")
        self._table = values.contiguous() + 0.0  # adding zero clears the sign of -0.0
        self.name = name
        self.dim: int = len(values)

    @property
    def table(self) -> Tensor:
        """A float64 copy of the table."""
        return self._table.clone()

    @property
    def P(self) -> Tensor:
        """The matrices with (x·y)_k = xᵀ P[k] y."""
        return self.table.permute(2, 0, 1)

    def sided(self, side: Side) -> Tensor:
        """The table indexed [input component, weight component, output component]."""
        check_name("side", side, ("right", "left"))
        return self.table if side == "right" else self.table.transpose(0, 1).contiguous()

    def multiply(self, x: Tensor, y: Tensor) -> Tensor:
        """x·y, with the components along the last axis."""
        dtype = torch.promote_types(x.dtype, y.dtype)
        dtype = dtype if dtype.is_floating_point else torch.get_default_dtype()
        table = self._table.to(x.device, dtype)
        return torch.einsum("...m,mnk,...n->...k", x.to(dtype), table, y.to(dtype))

    @cached_property
    def is_unital(self) -> bool:
        """Whether e_0 is a two-sided identity."""
        eye = torch.eye(self.dim, dtype=torch.float64, device="cpu")
        return _vanishes(self._table[0] - eye) and _vanishes(self._table[:, 0] - eye)

    @cached_property
    def is_commutative(self) -> bool:
        return _vanishes(self._table - self._table.transpose(0, 1))

    @cached_property
    def is_associative(self) -> bool:
        return _vanishes(self._associator())

    @cached_property
    def is_alternative(self) -> bool:
        """Whether (xx)y = x(xy) and (yx)x = y(xx), that is, the associator alternates."""
        a = self._associator()
        return _vanishes(a + a.transpose(0, 1)) and _vanishes(a + a.transpose(1, 2))

    @cached_property
    def is_power_associative(self) -> bool:
        """Whether x²x = xx² and x²x² = (x²x)x, which imply the rest over the reals.

        Both are polynomial identities, so they hold everywhere if they hold at generic points.
        """
        generator = torch.Generator().manual_seed(0)
        x = torch.randn(16, self.dim, generator=generator, dtype=torch.float64, device="cpu")
        x = x / (self.dim * self._table.abs().max().clamp(min=1))
        square = self.multiply(x, x)
        cube = self.multiply(square, x)
        pairs = (
            (cube, self.multiply(x, square)),
            (self.multiply(square, square), self.multiply(cube, x)),
        )
        return all(
            torch.allclose(a, b, rtol=1e-8, atol=1e-12 * float(a.abs().max())) for a, b in pairs
        )

    @cached_property
    def is_non_degenerate(self) -> bool:
        """Whether every P matrix is invertible."""
        return bool((torch.linalg.matrix_rank(self.P) == self.dim).all())

    def properties(self) -> dict[str, bool]:
        names = "commutative", "associative", "alternative", "power_associative", "non_degenerate"
        return {name: getattr(self, f"is_{name}") for name in names}

    def _associator(self) -> Tensor:
        t = self._table
        return torch.einsum("abm,mck->abck", t, t) - torch.einsum("bcm,amk->abck", t, t)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Algebra) and torch.equal(self._table, other._table)

    def __hash__(self) -> int:
        return hash(tuple(self._table.flatten().tolist()))

    def __repr__(self) -> str:
        return f"Algebra({self.name!r}, dim={self.dim})"
