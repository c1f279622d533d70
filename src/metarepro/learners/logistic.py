"""Logistic regression on the support: W minimises Σᵢ cross-entropy(xᵢW, yᵢ) + ½ λ‖W‖².

W = XᵀA, so the problem is solved for A (points, classes), with K = XXᵀ. The cross-entropy's curvature is at most ½
(Böhning 1992), which gives a fixed preconditioner (½K + λI)⁻¹ for Nesterov's steps.
"""

from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from metarepro.learners.base import Learner
from metarepro.learners.linalg import damped
from metarepro.tensors import Params, Points

# At the smallest penalty that is tuned over, probabilities are then within half a point of the minimum's.
STEPS = 500


@dataclass(kw_only=True)
class Logistic(Learner):
    penalty: float

    def init(self, generator: Generator) -> Params:
        return {}

    def adapt(self, params: Params, support: Points) -> Params:
        x, y = support.x.double(), support.y.double()
        gram = x @ x.mT
        preconditioner = torch.linalg.inv(damped(gram / 2, self.penalty))
        duals = ahead = torch.zeros_like(y)
        for step in range(STEPS):
            moved = ahead + preconditioner @ (y - (gram @ ahead).softmax(-1) - self.penalty * ahead)
            duals, ahead = moved, moved + step / (step + 3) * (moved - duals)
        return {"weights": (x.mT @ duals).to(support.y.dtype)}

    def predict(self, adapted: Params, x: Tensor) -> Tensor:
        return x @ adapted["weights"]
