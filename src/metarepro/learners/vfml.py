"""VFML (Wang et al. 2021): the inner gradient is steadied by a running estimate v of the mean gradient.

θ′ = θ − α (∇L_S(θ) + (1 − γ) v).  After each outer step, v ← g(θ_new) + (1 − β)(v − g(θ_old)),
where g is the batch's mean query gradient before adaptation. θ and v are the context, (1, context).
"""

from dataclasses import dataclass

import torch
from torch import Generator

from metarepro.learners.gradient import GradientSteps
from metarepro.tensors import Params, Points, Tasks


@dataclass(kw_only=True)
class Vfml(GradientSteps):
    gamma: float
    beta: float

    buffers = ("v",)

    def init(self, generator: Generator) -> Params:
        params = super().init(generator)
        return params | {"v": torch.zeros_like(params["context"])}

    def direction(self, params: Params, support: Points) -> Params:
        return {"context": self.gradient(params, support)["context"] + (1 - self.gamma) * params["v"]}

    def after_step(self, before: Params, after: Params, tasks: Tasks) -> Params:
        old, new = (self.gradient(params, tasks.query)["context"].mean(0) for params in (before, after))
        return after | {"v": new + (1 - self.beta) * (before["v"] - old)}
