"""Every measure for one layer, for each algebra and its controls."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from hyperghost import algebras
from hyperghost.algebras import Algebra
from hyperghost.errors import HyperghostError, check_name
from hyperghost.measures.embedding import embedding_error
from hyperghost.measures.features import measurable_weight, summarise
from hyperghost.measures.information import paired_gain, probe_losses
from hyperghost.measures.linear import rank_and_condition, unexplained_share
from hyperghost.transfer.ghosts import Ghosts, ghost_filters

ERROR_IMAGES = 16


class Variant(NamedTuple):
    """A kind of ghosts. For a control, the algebra sets their number, and Gaussian ones' norms."""

    algebra: str | Algebra
    ghosts: Ghosts = "algebra"


VARIANTS = (
    *map(Variant, ["complex", "split-complex"]),
    *map(Variant, ["quaternion", "coquaternion", "tessarine", "klein4", "octonion"]),
    *(Variant(name, "scrambled") for name in ["complex", "quaternion", "octonion"]),
    Variant("quaternion", "gaussian"),
)


@torch.no_grad()
def ghost_contributions(
    layer: nn.Module,
    x: Tensor,
    labels: ArrayLike,
    held_out: Tensor,
    held_out_labels: ArrayLike,
    variants: Sequence[Variant] = VARIANTS,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """One row for each variant. `x` and `held_out` are inputs of the layer, one an image."""
    weight = measurable_weight(layer)
    rank, condition = rank_and_condition(weight.values, weight.groups)
    real, held_real = summarise(layer, x), summarise(layer, held_out)
    losses = probe_losses(real.pooled, labels, held_real.pooled, held_out_labels)

    def measure(algebra: Algebra, kind: Ghosts) -> dict[str, Any]:
        check_name("ghosts", kind, ["algebra", "scrambled", "gaussian"])
        if algebra.dim == 1:
            raise HyperghostError(f"the {algebra.name} algebra has no ghosts to measure")
        generator = torch.Generator().manual_seed(seed)
        filters = ghost_filters(weight.values, algebra, kind, "right", generator)
        wide_rank, wide_condition = rank_and_condition(filters.flatten(0, 1), weight.groups)
        ghosts, held = (summarise(layer, part, filters[:, 1:]) for part in (x, held_out))
        wide_losses = probe_losses(
            torch.cat([real.pooled, ghosts.pooled], 1),
            labels,
            torch.cat([held_real.pooled, held.pooled], 1),
            held_out_labels,
        )
        gain, low, high = paired_gain(losses, wide_losses)
        exact = kind == "algebra"
        return {
            "ghosts": kind,
            "algebra": algebra.name,
            "dim": algebra.dim,
            "error": embedding_error(layer, x[:ERROR_IMAGES], algebra) if exact else None,
            "rank": rank,
            "rank_with_ghosts": wide_rank,
            "condition": condition,
            "condition_with_ghosts": wide_condition,
            "unexplained": unexplained_share(
                real.sampled, ghosts.sampled, held_real.sampled, held.sampled
            ),
            "log_loss": float(losses.mean()),
            "log_loss_with_ghosts": float(wide_losses.mean()),
            "information": gain,
            "information_low": low,
            "information_high": high,
        }

    return [measure(algebras.algebra(algebra), kind) for algebra, kind in variants]
