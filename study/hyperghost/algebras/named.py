"""The algebras that have names."""

from collections.abc import Callable
from functools import cache

from hyperghost.algebras.constructions import cayley_dickson, clifford, tensor_product
from hyperghost.algebras.table import Algebra
from hyperghost.errors import check_name

NAMED: dict[str, Callable[[], Algebra]] = {
    "real": cayley_dickson,
    "complex": lambda: cayley_dickson(-1),
    "split-complex": lambda: clifford(1),
    "dual": lambda: clifford(0, 0, 1),
    "quaternion": lambda: cayley_dickson(-1, -1),
    "coquaternion": lambda: cayley_dickson(-1, 1),
    "tessarine": lambda: tensor_product(algebra("split-complex"), algebra("complex")),
    "klein4": lambda: tensor_product(algebra("split-complex"), algebra("split-complex")),
    "dual-quaternion": lambda: tensor_product(algebra("dual"), algebra("quaternion")),
    "octonion": lambda: cayley_dickson(-1, -1, -1),
    "sedenion": lambda: cayley_dickson(-1, -1, -1, -1),
}


@cache
def _build(name: str) -> Algebra:
    return Algebra(NAMED[name]().table, name)


def algebra(name: str | Algebra) -> Algebra:
    """The algebra of that name. An `Algebra` is returned as it is.

    >>> algebra("quaternion")
    Algebra('quaternion', dim=4)
    """
    if isinstance(name, Algebra):
        return name
    check_name("algebra", name, NAMED)
    return _build(name)
