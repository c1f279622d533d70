"""TASML's network on embeddings: ψ(x) = x + relu(x W₁) W₂, then a linear head."""

from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from metarepro.networks.layers import Dense, lowered, relu, times, uniform
from metarepro.networks.model import Model
from metarepro.tensors import Params


@dataclass(frozen=True)
class Residual:
    width: int
    context: int
    precision: torch.dtype | None

    def init(self, generator: Generator) -> Params:
        glorot = (3 / self.width) ** 0.5
        params = {name: uniform(self.width, self.width, glorot, generator) for name in ("first", "second")}
        if self.context:
            params["context_weight"] = uniform(self.context, self.width, glorot, generator)
            params["context"] = torch.zeros(1, self.context)
        return params

    def hidden(self, params: Params, x: Tensor) -> Tensor:
        inner = times(params, "first", x, self.precision)
        if self.context:
            inner = lowered(inner + params["context"] @ params["context_weight"], self.precision)
        return relu(inner)

    def __call__(self, params: Params, x: Tensor) -> Tensor:
        return x.to(params["second"].dtype) + times(params, "second", self.hidden(params, x), self.precision)


class ResidualModel(Model):
    factorable = ("first", "second")

    def __init__(self, inputs: int, outputs: int, *, context: int, precision: torch.dtype | None) -> None:
        self.block = Residual(inputs, context, precision)
        super().__init__([self.block, Dense("head", inputs, outputs, relu=False)], inputs, precision)

    def read_out(self, params: Params, x: Tensor, head: Tensor) -> Tensor:
        """ψ(X)W = XW + relu(XW₁)(W₂W): W₂ meets a few columns of W instead of every query."""
        rows, x, second = (lowered(tensor, self.precision) for tensor in (head.mT, x, params["second"]))
        return (x @ rows.mT).to(head.dtype) + self.block.hidden(params, x) @ (rows @ second.mT).mT
