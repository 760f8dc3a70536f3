"""Hypercomplex algebras as multiplication tables."""

from hyperghost.algebras.constructions import cayley_dickson, clifford, tensor_product
from hyperghost.algebras.named import NAMED, algebra
from hyperghost.algebras.table import Algebra, Side

__all__ = ["NAMED", "Algebra", "Side", "algebra", "cayley_dickson", "clifford", "tensor_product"]
