"""Meta-SGD (Li et al. 2017): θ′ = θ − α ⊙ ∇L_S(θ), with α a learned tensor of θ's shape."""

import torch
from torch import Generator, Tensor

from metarepro.learners.gradient import GradientSteps
from metarepro.tensors import Params


class MetaSgd(GradientSteps):
    def init(self, generator: Generator) -> Params:
        params = super().init(generator)
        rates = {
            f"rate.{name}": torch.full_like(value, self.inner_rate) for name, value in self.part_of(params).items()
        }
        return params | rates

    def rate(self, params: Params, name: str) -> Tensor:
        return params[f"rate.{name}"]
