"""The hypercomplex twin of a real architecture."""

import copy
import math
from collections import Counter
from collections.abc import Iterable
from fnmatch import fnmatchcase

from torch import Tensor, nn
from torch.nn.utils import parametrize

from hyperghost.algebras import Algebra, Side
from hyperghost.errors import HyperghostError, unknown
from hyperghost.nn.core import AnyAlgebra, Learned, Product

_TRANSPOSED = nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d
_LAYERS = nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d, *_TRANSPOSED


class TiedWeight(Product):
    """A parametrization that builds a real weight from hypercomplex components.

    A width that the dimension does not divide counts as zero-padded at the front, so the rows and
    columns of the padding are left out.
    """

    def __init__(self, real: Tensor, algebra: AnyAlgebra, side: Side, transposed: bool) -> None:
        super().__init__(algebra, side, real.device, real.dtype)
        self.rows, self.columns = real.shape[:2]
        self.transposed = transposed

    def components_like(self, real: Tensor) -> nn.Parameter:
        """Random components as large as `real`, so the architecture's initial scale is kept."""
        rows, columns = (math.ceil(width / self.dim) for width in real.shape[:2])
        components = real.new_empty(self.dim * rows, columns, *real.shape[2:])
        self.draw_(components, real.detach().float().square().mean().sqrt())
        return nn.Parameter(components, real.requires_grad)

    def forward(self, components: Tensor) -> Tensor:
        return self.expand(components, self.transposed)[-self.rows :, -self.columns :].contiguous()


def twin(
    model: nn.Module,
    algebra: str | Algebra | None = None,
    *,
    n: int | None = None,
    side: Side = "right",
    keep: str | Iterable[str] | None = None,
) -> nn.Module:
    """A copy of `model` whose linear and convolution weights are hypercomplex, and newly drawn.

    `algebra` alone gives a fixed algebra, `n` a learned one, and both a learned one that starts as
    `algebra`. Every module keeps its class, its widths and its `forward`, so the twin takes the
    same input. Widths that the dimension does not divide count as zero-padded at the front, which
    makes RGB a pure quaternion.

    These stay real: the modules that `keep` names (glob patterns; by default the classifier, that
    is `get_classifier()` or else the last layer if it is linear), convolutions whose groups would
    split a number, such as depthwise ones, and weights that several modules share.

    >>> real = nn.Sequential(nn.Linear(64, 64, bias=False), nn.ReLU(), nn.Linear(64, 1, bias=False))
    >>> sorted(p.numel() for p in twin(real, "quaternion").parameters())
    [64, 1024]
    """
    if algebra is None and n is None:
        raise HyperghostError("a twin needs an algebra, or n to learn one")
    rule = Learned(n, algebra, trainable=n is not None)
    model = copy.deepcopy(model)
    kept = {module for root in _kept(model, keep) for module in root.modules()}
    owners = Counter(id(p) for module in model.modules() for p in module.parameters(recurse=False))
    weights = [
        (module, name)
        for module in model.modules()
        if module not in kept
        for name, weight in module.named_parameters(recurse=False)
        if _can_tie(module, name, rule.dim) and owners[id(weight)] == 1
    ]
    if not weights:
        raise HyperghostError(
            "the model has no real linear or convolution layer to convert, beyond those kept "
            "(keep=[] converts the classifier too)"
        )
    for module, name in weights:
        real = getattr(module, name)
        if isinstance(real, nn.UninitializedParameter):
            raise HyperghostError("the model has lazy layers; run it once before making its twin")
        tie = TiedWeight(real, rule, side, isinstance(module, _TRANSPOSED))
        setattr(module, name, tie.components_like(real))
        parametrize.register_parametrization(module, name, tie, unsafe=True)  # the shape changes
    return model


def _can_tie(module: nn.Module, name: str, dim: int) -> bool:
    if isinstance(module, nn.MultiheadAttention):
        return name.endswith("proj_weight") and module.embed_dim % dim == 0
    if name != "weight" or not isinstance(module, _LAYERS):
        return False
    if isinstance(module, nn.Linear) or module.groups == 1:
        return True
    return all(w % (dim * module.groups) == 0 for w in (module.in_channels, module.out_channels))


def _kept(model: nn.Module, keep: str | Iterable[str] | None) -> list[nn.Module]:
    modules = dict(model.named_modules())
    if keep is None:
        if callable(classifier := getattr(model, "get_classifier", None)):
            heads = classifier()  # a distilled model has two
            return list(heads) if isinstance(heads, tuple) else [heads]
        last = [module for module in modules.values() if isinstance(module, _LAYERS)][-1:]
        return [layer for layer in last if isinstance(layer, nn.Linear)]
    kept = []
    for pattern in [keep] if isinstance(keep, str) else keep:
        matches = [module for name, module in modules.items() if fnmatchcase(name, pattern)]
        if not matches:
            raise unknown("module", pattern, modules)
        kept += matches
    return kept
