"""What reaches a layer, and the summaries of its features that the measures need."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.func import functional_call

from hyperghost.errors import HyperghostError, check_name
from hyperghost.transfer.features import channel_axis
from hyperghost.transfer.kinds import Weight, obstacle, weights_of

POSITIONS = 8
"""How many positions of each image enter the regression of ghosts on real features."""
_BATCH = 32


class Features(NamedTuple):
    pooled: Tensor
    """(images, channels): the mean over positions of the rectified features."""
    sampled: Tensor
    """(rows, channels): the plain features at a few positions of each image."""


def measurable_weight(layer: nn.Module) -> Weight:
    if isinstance(layer, nn.MultiheadAttention):
        raise HyperghostError("the measures need one linear layer, such as attention's out_proj")
    if reason := obstacle(layer):
        raise HyperghostError(f"cannot measure this layer: {reason}")
    return weights_of(layer)[0]


@torch.no_grad()
def layer_inputs(
    model: nn.Module, names: Sequence[str], batches: Iterable[Tensor]
) -> dict[str, Tensor]:
    """What each named layer receives while the model, which must be in eval mode, runs."""
    if model.training:
        raise HyperghostError("call model.eval() first, or measuring would move its statistics")
    modules = dict(model.named_modules())
    seen: dict[str, list[Tensor]] = {name: [] for name in names}
    with ExitStack() as hooks:
        for name, kept in seen.items():
            check_name("layer", name, modules)

            def keep(_: nn.Module, args: tuple[Tensor, ...], kept: list[Tensor] = kept) -> None:
                kept.append(args[0].clone())  # a later in-place activation may overwrite it

            hooks.enter_context(modules[name].register_forward_pre_hook(keep))
        for count, batch in enumerate(batches, 1):
            model(batch)
            for name, kept in seen.items():
                if len(kept) != count:
                    raise HyperghostError(f"the model does not call {name!r} exactly once")
    return {name: torch.cat(seen.pop(name)) for name in list(seen)}


@torch.no_grad()
def summarise(layer: nn.Module, x: Tensor, ghosts: Tensor | None = None) -> Features:
    """The layer's features, or those of (out, d - 1, in, *kernel) ghost filters, which lack a bias.

    The sampled positions are the same for any filters.
    """
    tensors = {}
    if ghosts is not None:
        tensors["weight"] = ghosts.flatten(0, 1)
        if layer.bias is not None:
            tensors["bias"] = ghosts.new_zeros(len(tensors["weight"]))
    generator = torch.Generator().manual_seed(0)
    pooled, sampled = [], []
    for batch in x.split(_BATCH):
        output = functional_call(layer, tensors, (batch,)).movedim(channel_axis(layer), -1)
        output = output.reshape(len(batch), -1, output.shape[-1])
        positions = torch.randperm(output.shape[1], generator=generator)[:POSITIONS]
        sampled.append(output[:, positions].flatten(0, 1))
        pooled.append(output.relu_().mean(1))
    return Features(torch.cat(pooled).cpu(), torch.cat(sampled).cpu())
