"""Losses: predictions and targets (..., points, outputs) to one mean for each task, (...)."""

from collections.abc import Callable
from dataclasses import dataclass

from torch import Tensor

Loss = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class SquaredError:
    def __call__(self, prediction: Tensor, y: Tensor) -> Tensor:
        return (prediction - y).square().mean((-2, -1))


@dataclass(frozen=True)
class CrossEntropy:
    logit_scale: float = 1.0

    def __call__(self, prediction: Tensor, y: Tensor) -> Tensor:
        return -((self.logit_scale * prediction).log_softmax(-1) * y).sum(-1).mean(-1)
