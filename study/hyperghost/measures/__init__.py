"""What ghosts contribute to a layer. docs/ghost-measures.md defines each measure."""

from hyperghost.measures.contribution import VARIANTS, Variant, ghost_contributions
from hyperghost.measures.embedding import embedding_error, literal_product
from hyperghost.measures.features import layer_inputs
from hyperghost.measures.information import probe_losses
from hyperghost.measures.linear import rank_and_condition, unexplained_share

__all__ = [
    "VARIANTS",
    "Variant",
    "embedding_error",
    "ghost_contributions",
    "layer_inputs",
    "literal_product",
    "probe_losses",
    "rank_and_condition",
    "unexplained_share",
]
