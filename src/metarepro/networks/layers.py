"""Layers as pure functions of a dictionary of parameters.

Inputs are (tasks, points, features). A weight is (in, out) when tasks share it, and (tasks, in, out)
once adapted. Biases and the context are rows, (1, size), so the same code broadcasts over both.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Generator, Tensor

from metarepro.tensors import Params

# Narrower products gain nothing from bfloat16, and they carry the inputs and the predictions.
WIDE = 32
SEEN = "seen"


class Layer(Protocol):
    def init(self, generator: Generator) -> Params: ...

    def __call__(self, params: Params, x: Tensor) -> Tensor: ...


class Normalising(ABC):
    """A layer with batch norm, whose statistics the parameters may hold as `<name>.statistics`."""

    name: str

    @abstractmethod
    def init(self, generator: Generator) -> Params: ...

    @abstractmethod
    def with_statistics(self, params: Params, x: Tensor) -> tuple[Tensor, Params]:
        """The output, and the statistics that it was normalised by: those in `params`, or else its own."""

    def __call__(self, params: Params, x: Tensor) -> Tensor:
        return self.with_statistics(params, x)[0]


def uniform(rows: int, columns: int, bound: float, generator: Generator) -> Tensor:
    return torch.empty(rows, columns).uniform_(-bound, bound, generator=generator)


def lowered(tensor: Tensor, precision: torch.dtype | None) -> Tensor:
    return tensor if precision is None else tensor.to(precision)


def times(params: Params, name: str, x: Tensor, precision: torch.dtype | None) -> Tensor:
    """x W. A task's own change to W may be given as factors, inputsᵀ moves.

    With a probe, which is added to the product, x is noted under SEEN.
    """
    weight = lowered(params[name], precision)
    x = x.to(weight.dtype)
    y = x @ weight
    if f"{name}.moves" in params:
        inputs, moves = (lowered(params[f"{name}.{factor}"], precision) for factor in ("inputs", "moves"))
        y = y + (x @ inputs.mT) @ moves
    if f"{name}.probe" in params:
        params[SEEN][name] = x  # type: ignore[index]
        y = y + params[f"{name}.probe"]
    return y


def relu(x: Tensor) -> Tensor:
    # torch.relu's second derivative is a tensor of zeros, which autograd then multiplies through the network.
    return x.clamp(min=0)


@dataclass(frozen=True)
class Dense:
    """relu(xW + cV + b). The context c and the relu are optional.

    The start is torch.nn.Linear's, with W multiplied by `gain`.
    """

    name: str
    inputs: int
    outputs: int
    context: int = 0
    relu: bool = True
    gain: float = 1.0
    # SiLU in place of the relu.
    smooth: bool = False
    precision: torch.dtype | None = None

    def init(self, generator: Generator) -> Params:
        bound = (self.inputs + self.context) ** -0.5
        params = {
            f"{self.name}.weight": uniform(self.inputs, self.outputs, self.gain * bound, generator),
            f"{self.name}.bias": uniform(1, self.outputs, bound, generator),
        }
        if self.context:
            params[f"{self.name}.context_weight"] = uniform(self.context, self.outputs, bound, generator)
            params["context"] = torch.zeros(1, self.context)
        return params

    def __call__(self, params: Params, x: Tensor) -> Tensor:
        bias = params[f"{self.name}.bias"]
        if self.context:
            bias = bias + params["context"] @ params[f"{self.name}.context_weight"]
        precision = self.precision if min(self.inputs, self.outputs) >= WIDE else None
        y = times(params, f"{self.name}.weight", x, precision) + bias
        return (torch.nn.functional.silu if self.smooth else relu)(y) if self.relu else y
