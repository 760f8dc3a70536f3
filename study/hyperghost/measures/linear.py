"""What ghosts add for a linear reader: rank, conditioning and new variance."""

import math

import torch
from torch import Tensor

from hyperghost.transfer.overview import singular_values


def rank_and_condition(filters: Tensor, groups: int = 1) -> tuple[int, float]:
    """The rank of (rows, ...) filters, and their largest over smallest non-zero singular value.

    >>> rank_and_condition(torch.tensor([[4.0, 0, 0], [0, 2, 0]]))
    (2, 2.0)
    """
    values = singular_values(filters, groups)
    return len(values), float(values.max() / values.min()) if len(values) else math.nan


def unexplained_share(
    real: Tensor, ghosts: Tensor, held_out_real: Tensor, held_out_ghosts: Tensor
) -> float:
    """The share of held-out ghost variance that the least-squares map from `real` leaves over.

    All four are (rows, channels). Ghosts that do not vary have a share of zero.
    """
    real_mean, ghost_mean = real.double().mean(0), ghosts.double().mean(0)
    x = real - real_mean
    # The cut-off lies above float32's rounding, which would pass for features of its own.
    inverse = torch.linalg.pinv(x.T @ x, rtol=1e-12, hermitian=True)
    slopes = inverse @ (x.T @ ghosts.double())
    targets = held_out_ghosts - ghost_mean
    residuals = targets - (held_out_real - real_mean) @ slopes
    variance = targets.square().sum()
    return float(residuals.square().sum() / variance) if variance > 0 else 0.0
