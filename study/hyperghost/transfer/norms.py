"""Which layers feed nothing but a BatchNorm, found by tracing the model's data flow."""

import copy
from collections import Counter
from collections.abc import Callable

from torch import fx, nn

from hyperghost.transfer.kinds import is_layer

BATCH_NORMS = (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d, nn.SyncBatchNorm)
# timm's BatchNormAct2d normalises first, so its running mean can absorb a bias too.
_TRUSTED = {"timm.layers.norm_act.BatchNormAct2d", "timm.layers.norm_act.SyncBatchNormAct"}


class _Tracer(fx.Tracer):
    def __init__(self, enter: Callable[[nn.Module], bool]) -> None:
        super().__init__()
        self.enter = enter

    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return not self.enter(m)


def trace(module: nn.Module, enter: Callable[[nn.Module], bool]) -> fx.Graph | None:
    """The data flow through the modules that `enter` accepts, or None if it depends on data."""
    try:
        # Tracing stores constants on the root, so it gets a shallow copy.
        return _Tracer(enter).trace(copy.copy(module))
    except Exception:  # it runs the user's forward on proxies, which can fail in any way
        return None


def is_frozen_norm(module: nn.Module) -> bool:
    kind = type(module)
    known = kind in BATCH_NORMS or f"{kind.__module__}.{kind.__name__}" in _TRUSTED
    return known and module.running_mean is not None


def _holds_norm(module: nn.Module) -> bool:
    return not is_frozen_norm(module) and any(map(is_frozen_norm, module.modules()))


def following_norms(model: nn.Module, prefix: str = "") -> dict[str, str]:
    """Map each layer whose output goes only to a BatchNorm, which sees nothing else, to that norm.

    Where a module's forward cannot be traced, its children are examined one by one.
    """
    if not _holds_norm(model):
        return {}
    graph = trace(model, _holds_norm)
    pairs: dict[str, str] = {}
    if graph is None:
        for name, child in model.named_children():
            pairs |= following_norms(child, f"{prefix}{name}.")
        return pairs
    calls = {node: str(node.target) for node in graph.nodes if node.op == "call_module"}
    uses = Counter(calls.values())
    uses.update(str(n.target).rpartition(".")[0] for n in graph.nodes if n.op == "get_attr")
    for node, name in calls.items():
        # A Sequential without a norm is not entered, and may end in the layer.
        layer = model.get_submodule(name)
        while type(layer) is nn.Sequential and len(layer):
            last, layer = list(layer.named_children())[-1]
            name = f"{name}.{last}"
        follower = calls.get(next(iter(node.users))) if len(node.users) == 1 else None
        if follower is None or uses[calls[node]] > 1 or uses[follower] > 1 or not is_layer(layer):
            continue
        norm = model.get_submodule(follower)
        width = getattr(layer, "out_channels", getattr(layer, "out_features", None))
        if is_frozen_norm(norm) and norm.num_features == width:
            pairs[prefix + name] = prefix + follower
    return pairs
