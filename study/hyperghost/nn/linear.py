"""Fully connected layers."""

from typing import Any

from torch import Tensor
from torch.nn import functional as F

from hyperghost.algebras import Algebra, Side
from hyperghost.nn.core import AnyAlgebra, Layer, Learned, count_numbers


class Linear(Layer):
    """y_o = Σ_i x_i · w_oi + b_o over an algebra, or Σ_i w_oi · x_i + b_o with `side="left"`.

    Widths count real channels. `weight[n, o, i]` is component n of w_oi.

    >>> Linear(8, 12, "quaternion").weight.shape
    torch.Size([4, 3, 2])
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        algebra: AnyAlgebra = "quaternion",
        bias: bool = True,
        *,
        side: Side = "right",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(algebra, side, device, dtype)
        inputs = count_numbers("in_features", in_features, self.dim)
        outputs = count_numbers("out_features", out_features, self.dim)
        self.fan_in = self.in_features = in_features
        self.fan_out = self.out_features = out_features
        self.make_parameters((outputs, inputs), out_features, bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.dense_weight(), self.bias)

    def extra_repr(self) -> str:
        widths = f"{self.in_features}, {self.out_features}"
        return f"{widths}, bias={self.bias is not None}, {super().extra_repr()}"


class PHLinear(Linear):
    """A linear layer that learns its algebra, in n³ + in·out/n weights.

    The table starts as `algebra` if one is named, and `learn_algebra=False` freezes it.

    >>> sum(p.numel() for p in PHLinear(6, 9, n=3, bias=False).parameters())
    45
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        n: int | None = None,
        bias: bool = True,
        *,
        algebra: str | Algebra | None = None,
        learn_algebra: bool = True,
        **options: Any,
    ) -> None:
        learned = Learned(n, algebra, learn_algebra)
        super().__init__(in_features, out_features, learned, bias, **options)
