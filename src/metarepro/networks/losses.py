"""Losses: predictions and targets (..., points, outputs) to one mean for each task, (...)."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor


class Loss(Protocol):
    def __call__(self, prediction: Tensor, y: Tensor) -> Tensor: ...

    def hessian_root(self, prediction: Tensor) -> Tensor:
        """R (..., points, rank, outputs), where RᵀR is the Hessian of one point's loss by its prediction."""


@dataclass(frozen=True)
class SquaredError:
    def __call__(self, prediction: Tensor, y: Tensor) -> Tensor:
        return (prediction - y).square().mean((-2, -1))

    def hessian_root(self, prediction: Tensor) -> Tensor:
        outputs = prediction.shape[-1]
        root = (2 / outputs) ** 0.5 * torch.eye(outputs, dtype=prediction.dtype, device=prediction.device)
        return root.expand(*prediction.shape[:-1], -1, -1)


@dataclass(frozen=True)
class CrossEntropy:
    logit_scale: float = 1.0

    def __call__(self, prediction: Tensor, y: Tensor) -> Tensor:
        return -((self.logit_scale * prediction).log_softmax(-1) * y).sum(-1).mean(-1)

    def hessian_root(self, prediction: Tensor) -> Tensor:
        """With s = √p, diag(p) − ppᵀ = diag(s)(I − ssᵀ)diag(s), of rank classes − 1.

        The reflection that takes s to the last axis has, in its other rows, a basis of all that is orthogonal to s.
        """
        s = ((self.logit_scale * prediction).log_softmax(-1) / 2).exp()[..., None, :]
        eye = torch.eye(s.shape[-1], dtype=s.dtype, device=s.device)
        basis = eye[:-1] - s[..., :-1].mT * (s + eye[-1]) / (1 + s[..., -1:])
        return self.logit_scale * basis * s
