"""Keeping a frozen backbone's statistics and depth fixed when the model is put in training mode."""

from functools import partial

from torch import nn

from hyperghost.transfer.selection import within

_RANDOM_DEPTH = {"DropPath", "StochasticDepth", "DropBlock2d"}


def _stay_in_eval(module: nn.Module, mode: bool = True) -> nn.Module:
    type(module).train(module, mode)
    module.training = False
    return module


def pin(model: nn.Module, head: list[str]) -> None:
    """Hold in eval mode each module outside the head that has buffers or drops blocks.

    Plain dropout keeps no state, and goes on following the model's mode.
    """
    for name, module in model.named_modules():
        has_buffers = next(module.buffers(recurse=False), None) is not None
        stateful = has_buffers or type(module).__name__ in _RANDOM_DEPTH
        if name and stateful and not within(name, head):
            vars(module)["train"] = partial(_stay_in_eval, module)
            module.training = False


def unpin(model: nn.Module) -> None:
    for module in model.modules():
        if getattr(module.train, "func", None) is _stay_in_eval:
            del vars(module)["train"]
