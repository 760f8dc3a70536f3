"""Adapters as safetensors files. The format is described in docs/formats.md."""

import hashlib
import json
import os
from collections.abc import Collection, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from hyperghost.algebras import Algebra
from hyperghost.errors import HyperghostError
from hyperghost.files import write_bytes
from hyperghost.transfer.layers import AdaptedLayer
from hyperghost.transfer.methods import METHODS, Method
from hyperghost.transfer.model import Recipe, apply_recipe, find_recipe
from hyperghost.transfer.selection import select_layers, within

FORMAT = 1
_KEY = "hyperghost"


def digest(tensors: Mapping[str, Tensor]) -> str:
    """SHA-256 of names, shapes and float32 values, whatever the device and memory layout."""
    sha = hashlib.sha256()
    for name, tensor in sorted(tensors.items()):
        if isinstance(tensor, Tensor) and tensor.is_floating_point():
            sha.update(f"{name}{tuple(tensor.shape)}".encode())
            sha.update(tensor.detach().to("cpu", torch.float32).contiguous().numpy().data)
    return sha.hexdigest()


def _backbone_name(model: nn.Module) -> str:
    config = getattr(model, "pretrained_cfg", {})
    parts = [config[key] for key in ("architecture", "tag") if config.get(key)]
    return ".".join(parts) or type(model).__name__


def _backbone_digest(adapted: nn.Module, stored: Collection[str]) -> str:
    """Of everything that an adapter file relies on and does not hold."""
    derived = [
        f"{name}.adapters".lstrip(".")
        for name, module in adapted.named_modules(remove_duplicate=False)
        if isinstance(module, AdaptedLayer)
    ]
    state = adapted.state_dict()
    return digest({k: v for k, v in state.items() if k not in stored and not within(k, derived)})


def _encode(method: Method) -> dict[str, Any]:
    settings = {field.name: getattr(method, field.name) for field in fields(method)}
    if isinstance(algebra := settings.get("algebra"), Algebra):
        settings["algebra"] = {"table": algebra.table.tolist(), "name": algebra.name}
    return settings


def _decode(name: str, settings: dict[str, Any]) -> Method:
    if isinstance(settings.get("algebra"), dict):
        settings = settings | {"algebra": Algebra(**settings["algebra"])}
    return METHODS[name](**settings)


def adapter_bytes(adapted: nn.Module) -> bytes:
    root, recipe = find_recipe(adapted)
    adapters = {
        t for m in root.modules() if isinstance(m, AdaptedLayer) for t in m.adapters.parameters()
    }
    tensors = {
        name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in root.state_dict(keep_vars=True).items()
        if tensor.requires_grad or tensor in adapters or within(name, recipe.head)
    }
    header = {
        "format": FORMAT,
        "backbone": _backbone_name(root),
        "backbone_sha256": _backbone_digest(root, tensors),
        "method": recipe.method.name,
        "settings": _encode(recipe.method),
        "seed": recipe.seed,
        "layers": recipe.layers,
        "head": recipe.head,
        "norms": recipe.norms,
        "skipped": recipe.skipped,
    }
    return save(tensors, {_KEY: json.dumps(header)})


def save_adapter(adapted: nn.Module, path: str | os.PathLike[str]) -> None:
    """Write the adapters, the head and anything else that trains, and name the backbone."""
    write_bytes(Path(path), adapter_bytes(adapted))


def _read(path: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, ValueError) as error:
        raise HyperghostError(f"{path} is not a hyperghost adapter, or is damaged") from error
    if header["format"] > FORMAT:
        raise HyperghostError(f"{path} has adapter format {header['format']}; upgrade hyperghost")
    return header, tensors


def load_adapter(model: nn.Module, path: str | os.PathLike[str]) -> nn.Module:
    """A copy of `model` with the stored adapters and head. Other pretrained weights are refused."""
    header, tensors = _read(Path(path))
    origin = f"{path} was trained on {header['backbone']}"
    modules = dict(model.named_modules())
    if absent := [name for name in header["layers"] + header["head"] if name not in modules]:
        raise HyperghostError(f"{origin}, and this {_backbone_name(model)} has no {absent[0]!r}")
    select_layers(model, header["layers"], header["head"])
    method = _decode(header["method"], header["settings"])
    recipe = Recipe(
        method, *(header[key] for key in ("seed", "layers", "head", "norms", "skipped"))
    )
    adapted = apply_recipe(model, recipe)
    if _backbone_digest(adapted, tensors) != header["backbone_sha256"]:
        raise HyperghostError(f"{origin}, and this {_backbone_name(model)} has other weights")
    state = adapted.state_dict()
    for name, tensor in tensors.items():
        shape = tuple(state[name].shape) if name in state else "none"
        if shape != tuple(tensor.shape):
            raise HyperghostError(
                f"{path} holds {name} of shape {tuple(tensor.shape)}, but the model's is {shape}; "
                "create the model with the number of classes that the adapter was trained for"
            )
    adapted.load_state_dict(tensors, strict=False)
    for name, parameter in adapted.named_parameters():
        parameter.requires_grad_(name in tensors)
    return adapted
