"""Gradient steps on a part of the model: MAML (all weights), ANIL (head), BOIL (body), CAVIA (context).

θ′ = θ − α ∇L_S(θ), repeated, and differentiated to second order.
"""

from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from metarepro.learners.base import Learner
from metarepro.tensors import Params, Points


@dataclass(kw_only=True)
class GradientSteps(Learner):
    inner_steps: int
    inner_rate: float
    learn_inner_rate: bool = False

    def init(self, generator: Generator) -> Params:
        params = super().init(generator)
        if self.learn_inner_rate:
            params["inner_rate"] = torch.tensor(self.inner_rate)
        return params

    def rate(self, params: Params, name: str) -> Tensor | float:
        return params["inner_rate"] if self.learn_inner_rate else self.inner_rate

    def direction(self, params: Params, support: Points) -> Params:
        return self.gradient(params, support)

    def adapt(self, params: Params, support: Points) -> Params:
        for _ in range(self.inner_steps):
            slopes = self.direction(params, support)
            params = params | {name: params[name] - self.rate(params, name) * slopes[name] for name in slopes}
        return params
