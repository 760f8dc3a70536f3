"""The modules that stand in for adapted layers."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call

from hyperghost.errors import HyperghostError
from hyperghost.transfer.features import channel_axis, wide_output
from hyperghost.transfer.kinds import tensor_names, weights_of
from hyperghost.transfer.methods import Adapter
from hyperghost.transfer.methods.reducers import Reducer


class AdaptedLayer(nn.Module):
    """Runs a frozen layer with the weight and bias that its adapters compose.

    It answers for the layer's attributes, and gives the composed tensors to a parent that reads
    `.weight` instead of calling it, as `nn.MultiheadAttention` does.
    """

    def __init__(self, base: nn.Module, adapters: list[Adapter]) -> None:
        super().__init__()
        self.base = base
        self.adapters: Any = nn.ModuleList(adapters)
        self.weight_names, self.bias_name = tensor_names(base)
        self.training = base.training

    def _compose(self, name: str) -> Tensor | None:
        weights = weights_of(self.base)
        # Rounding a scale near 1 to half precision would swallow its small updates.
        with torch.autocast(weights[0].values.device.type, enabled=False):
            if name == self.bias_name:
                parts = [
                    a.shifted_bias(w.bias) for a, w in zip(self.adapters, weights, strict=True)
                ]
                return parts[0] if len(parts) == 1 or parts[0] is None else torch.cat(parts)
            index = self.weight_names.index(name)
            frozen = weights[index].values
            composed: Tensor = self.adapters[index].weight(frozen.flatten(1))
            return composed.reshape(frozen.shape)

    def composed(self) -> dict[str, Tensor]:
        """The layer's tensors as they now stand, by name."""
        tensors = {name: self._compose(name) for name in (*self.weight_names, self.bias_name)}
        return {name: tensor for name, tensor in tensors.items() if tensor is not None}

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        adds_bias = (
            getattr(self.base, self.bias_name) is None and self.adapters[0].shift is not None
        )
        if adds_bias and isinstance(self.base, nn.Linear) and args and args[0].ndim != 2:
            raise HyperghostError(
                "a bias-free Linear that feeds a BatchNorm must get (batch, features) input: "
                "otherwise the norm runs over another axis, and could not absorb the adapter's bias"
            )
        return functional_call(self.base, self.composed(), args, kwargs, tie_weights=False)

    def __getattr__(self, name: str) -> Any:
        state = self.__dict__
        if name in state.get("weight_names", ()) or name == state.get("bias_name"):
            return self._compose(name)
        modules = state.get("_modules", {})
        if name in modules or name.startswith("__") or "base" not in modules:
            return super().__getattr__(name)
        return getattr(modules["base"], name)


class SplitLayer(AdaptedLayer):
    """The ghost layer, a split activation (eq. 8), and then the reducer."""

    def _compose(self, name: str) -> Tensor | None:
        raise HyperghostError(
            "a reducer after a split activation is not one linear layer: it has no single weight, "
            "and cannot be merged. Keep it with hg.save_adapter, or embed without activation="
        )

    def forward(self, x: Tensor) -> Tensor:
        reducer: Reducer = self.adapters[0]
        assert reducer.activation is not None
        out, *rest = self.base.get_parameter("weight").shape
        wide = wide_output(self.base, reducer.filters.view(out, reducer.dim, *rest), x)
        axis = channel_axis(self.base)
        wide = reducer.activation(wide).movedim(axis, -1)
        reduced = reducer.reduce(wide.reshape(-1, wide.shape[-1]).T).T
        if reducer.shift is not None:
            reduced = reduced + reducer.shift.to(reduced.dtype)
        return reduced.reshape(*wide.shape[:-1], out).movedim(-1, axis).contiguous()


def replace(model: nn.Module, swaps: dict[nn.Module, nn.Module]) -> nn.Module:
    """Swap modules in place, under every name that each has, and return the new root."""
    for parent in list(model.modules()):
        for name, child in parent._modules.items():
            if child is not None and child in swaps:
                parent._modules[name] = swaps[child]
    return swaps.get(model, model)
