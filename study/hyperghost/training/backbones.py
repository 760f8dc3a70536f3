"""Pretrained timm models: their architectures, and a local copy of their weights."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode

from hyperghost.errors import HyperghostError, unknown
from hyperghost.files import write_bytes
from hyperghost.transfer.methods import Method, ScaleShift
from hyperghost.transfer.model import Recipe, make_recipe
from hyperghost.transfer.selection import select_head, within


def size_arguments(name: str, size: int) -> dict[str, Any]:
    """What `timm.create_model` needs to accept images of that size."""
    config = timm.get_pretrained_cfg(name) if timm.is_model(name) and _has_tag(name) else None
    if config is None:
        raise unknown("backbone", name, timm.list_pretrained())
    return {"img_size": size} if config.fixed_input_size else {}


def _has_tag(name: str) -> bool:
    return name in timm.list_pretrained() or ("." not in name and timm.is_model_pretrained(name))


@cache
def architecture(name: str, size: int) -> nn.Module:
    """The model with random weights, for names and shapes. It is shared: do not change it."""
    with torch.random.fork_rng(devices=[]):
        model: nn.Module = timm.create_model(name, num_classes=2, **size_arguments(name, size))
    return model.eval().requires_grad_(False)


@cache
def _selection(name: str, size: int, layers: tuple[str, ...]) -> Recipe:
    return make_recipe(architecture(name, size), ScaleShift(), layers)


def recipe(name: str, size: int, method: Method, layers: tuple[str, ...], seed: int = 0) -> Recipe:
    """`make_recipe` for a named backbone, without tracing it again for each trial."""
    if not method.adapts_layers or not layers:
        return make_recipe(architecture(name, size), method, layers, seed=seed)
    return replace(_selection(name, size, layers), method=method, seed=seed)


@cache
def forward_flops(name: str, size: int) -> int:
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        architecture(name, size)(torch.zeros(1, 3, size, size))
    return counter.get_total_flops()


def _download(name: str) -> dict[str, Tensor]:
    try:
        model = timm.create_model(name, pretrained=True)
    except Exception as error:  # the hub's client has errors of its own, and those of its transport
        raise HyperghostError(
            f"cannot download the weights of {name} ({error}). Put timm's safetensors file for it "
            f"in the folder that HYPERGHOST_MIRROR names, as {name}.safetensors"
        ) from error
    return {key: tensor.contiguous() for key, tensor in model.state_dict().items()}


def weights_file(name: str, folder: Path) -> Path:
    """The backbone's weights in `folder`, put there from the mirror or the hub if need be."""
    path = folder / f"{name}.safetensors"
    if not path.exists():
        mirror = os.environ.get("HYPERGHOST_MIRROR")
        placed = Path(mirror, path.name).expanduser() if mirror else None
        write_bytes(path, save(_read(placed) if placed and placed.exists() else _download(name)))
    return path


def _read(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except SafetensorError as error:
        raise HyperghostError(f"{path} is damaged ({error}); delete it and run again") from error


def pretrained_tensors(name: str, folder: Path) -> dict[str, Tensor]:
    """The backbone's weights, without those of its original head."""
    head = select_head(architecture(name, 224), None)
    return {k: v for k, v in _read(weights_file(name, folder)).items() if not within(k, head)}


def pretrained_model(name: str, size: int, classes: int, folder: Path) -> nn.Module:
    """The pretrained model in eval mode, with an untrained head for that many classes."""
    arguments = size_arguments(name, size)
    source = {"file": str(weights_file(name, folder))}
    with torch.random.fork_rng(devices=[]):
        model: nn.Module = timm.create_model(
            name, True, pretrained_cfg_overlay=source, num_classes=classes, **arguments
        )
    return model.eval()
