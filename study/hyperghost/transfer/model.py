"""Turning a pretrained model into an adapted one."""

import copy
import zlib
from dataclasses import dataclass

import torch
from torch import nn

from hyperghost.algebras import Algebra, Side
from hyperghost.errors import HyperghostError
from hyperghost.transfer.freezing import pin
from hyperghost.transfer.ghosts import Ghosts
from hyperghost.transfer.kinds import weights_of
from hyperghost.transfer.layers import AdaptedLayer, SplitLayer, replace
from hyperghost.transfer.methods import Adapter, FullFineTuning, Method, Spooky
from hyperghost.transfer.methods.spooky import ReducerName, Start
from hyperghost.transfer.norms import following_norms
from hyperghost.transfer.selection import Names, select_head, select_layers, within

RECIPE = "_hyperghost_recipe"


@dataclass(frozen=True)
class Recipe:
    """How a model was adapted. Names are those of the original model."""

    method: Method
    seed: int
    layers: list[str]
    head: list[str]
    norms: dict[str, str]
    """For a layer without a bias, the BatchNorm whose running mean will absorb its adapter's."""
    skipped: dict[str, str]
    """The layers that "all" left frozen, and why."""


def find_recipe(model: nn.Module) -> tuple[nn.Module, Recipe]:
    """The adapted model, from under any wrapper such as `torch.compile`'s, and its recipe."""
    found = [(m, vars(m)[RECIPE]) for m in model.modules() if RECIPE in vars(m)]
    if len(found) != 1:
        raise HyperghostError(
            f"expected one model from hg.embed or hg.adapt, but found {len(found)}"
        )
    return found[0]


def make_recipe(
    model: nn.Module, method: Method, layers: Names = (), head: Names | None = None, seed: int = 0
) -> Recipe:
    heads = select_head(model, head)
    names, skipped = select_layers(model, layers, heads)
    if method.adapts_layers and not names:
        raise HyperghostError(f"the {method.name} method needs layers: names, patterns or 'all'")
    unbiased = [n for n in names if weights_of(model.get_submodule(n))[0].bias is None]
    pairs = following_norms(model) if unbiased else {}
    norms = {n: pairs[n] for n in unbiased if n in pairs and not within(pairs[n], heads)}
    return Recipe(method, seed, names, heads, norms, skipped)


@torch.no_grad()
def make_layer(model: nn.Module, recipe: Recipe, name: str) -> AdaptedLayer:
    """The stand-in for one layer. Its random draws depend only on the seed and the layer's name."""
    layer = model.get_submodule(name)
    generator = torch.Generator().manual_seed(zlib.crc32(f"{recipe.seed}/{name}".encode()))
    try:
        adapters: list[Adapter] = [
            recipe.method.adapter(weight, generator)
            for weight in weights_of(layer, feeds_norm=name in recipe.norms)
        ]
    except HyperghostError as error:
        raise HyperghostError(f"cannot adapt {name!r}: {error}") from error
    if getattr(adapters[0], "activation", None) is None:
        return AdaptedLayer(layer, adapters)
    parent = model.get_submodule(name.rpartition(".")[0])
    if isinstance(layer, nn.MultiheadAttention) or isinstance(parent, nn.MultiheadAttention):
        raise HyperghostError(
            f"cannot put a split activation in {name!r}: nn.MultiheadAttention uses the weights "
            "of its projections without calling them"
        )
    return SplitLayer(layer, adapters)


def apply_recipe(model: nn.Module, recipe: Recipe) -> nn.Module:
    if any(RECIPE in vars(module) for module in model.modules()):
        raise HyperghostError("this model is adapted already; call hg.merge on it first")
    model = copy.deepcopy(model)
    model.requires_grad_(isinstance(recipe.method, FullFineTuning))
    for name in recipe.head:
        model.get_submodule(name).requires_grad_(True)
    pin(model, recipe.head)
    swaps: dict[nn.Module, nn.Module] = {
        model.get_submodule(name): make_layer(model, recipe, name) for name in recipe.layers
    }
    model = replace(model, swaps)
    vars(model)[RECIPE] = recipe
    return model


def adapt(
    model: nn.Module,
    method: Method,
    layers: Names = (),
    *,
    head: Names | None = None,
    seed: int = 0,
) -> nn.Module:
    """A copy of `model` in which only the method's adapters and the head train.

    This is `embed` for any method: `adapt(model, LoRA(rank=4), "all")`, `adapt(model, Probe())`.
    """
    return apply_recipe(model, make_recipe(model, method, layers, head, seed))


def embed(
    model: nn.Module,
    layers: Names = "stem",
    algebra: str | Algebra = "quaternion",
    reducer: ReducerName = "real",
    *,
    head: Names | None = None,
    start: Start | None = None,
    activation: str | None = None,
    ghosts: Ghosts = "algebra",
    side: Side = "right",
    seed: int = 0,
) -> nn.Module:
    """A copy of `model` with layers embedded in an algebra; only reducers and the head train.

    Args:
        layers: module names, glob patterns, depths ("stem", "early", "middle", "late"), "every"
            (convolution outside squeeze-and-excite) or "all".
        reducer: "real" (R) mixes all channels and ghosts; "hypercomplex" (V) does so by the
            algebra's product; "channelwise" mixes each channel with its own ghosts.
        head: the modules that train in full; by default `model.get_classifier()`, if it exists.
        start: "pass-through", which begins as the pretrained model, or "glorot". The default is
            pass-through wherever that exists: not for V, and not after an activation.
        activation: a split activation before the reducer. Such a model cannot be merged.
        ghosts: "algebra", or a control: "scrambled", "gaussian" or "none".
        side: "right" for the product x·w, "left" for w·x.
        seed: of the Glorot start and of random ghosts.

    >>> model = nn.Sequential(nn.Linear(8, 4), nn.ReLU(), nn.Linear(4, 2))
    >>> adapted = embed(model, "0", reducer="channelwise", head="2")
    >>> x = torch.rand(5, 8)
    >>> torch.allclose(adapted(x), model(x))
    True
    """
    method = Spooky(algebra, reducer, ghosts, start, activation, side)
    return adapt(model, method, layers, head=head, seed=seed)
