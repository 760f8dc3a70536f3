"""The ways to adapt a layer. A new one is a module here, and an entry in `METHODS`."""

from hyperghost.transfer.methods.base import Adapter, FullFineTuning, Method, Probe
from hyperghost.transfer.methods.lora import LoRA
from hyperghost.transfer.methods.scale_shift import ScaleShift
from hyperghost.transfer.methods.spooky import Spooky
from hyperghost.transfer.methods.unfrozen import Unfrozen

METHODS: dict[str, type[Method]] = {
    method.name: method for method in (Probe, Spooky, Unfrozen, ScaleShift, LoRA, FullFineTuning)
}

__all__ = [
    "METHODS",
    "Adapter",
    "FullFineTuning",
    "LoRA",
    "Method",
    "Probe",
    "ScaleShift",
    "Spooky",
    "Unfrozen",
]
