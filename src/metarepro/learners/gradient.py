"""Gradient steps on a part of the model: MAML (all weights), ANIL (head), BOIL (body), CAVIA (context).

θ′ = θ − α ∇L_S(θ), repeated, and differentiated to second order.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Generator, Tensor

from metarepro.learners.base import Learner
from metarepro.networks.layers import SEEN
from metarepro.tensors import Params, Points, Tasks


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

    def outer_loss(self, params: Params, tasks: Tasks, noise: Tensor) -> Tensor:
        # A subclass may change the rule, or read the adapted weights.
        factored = type(self) is GradientSteps and self.factored(params, tasks.support)
        return self.query_loss(factored or self.adapt(params, tasks.support), tasks.query)

    def factored(self, params: Params, support: Points) -> Params | None:
        """The same steps with no copy of a wide weight for each task, or None where that saves nothing.

        A weight's gradient is XᵀΔ, for its inputs X and the loss's slopes Δ by its outputs, so each step only appends X
        and −αΔ to a pair of factors. Δ is the gradient by a probe of zeros that is added to the outputs.
        """
        tasks, points = support.y.shape[:2]
        names = [name for name in self.model.factorable if name in self.model.parts[self.part]]
        if not names or any(2 * points * self.inner_steps > min(params[name].shape[-2:]) for name in names):
            return None
        probes = {f"{name}.probe": support.y.new_zeros(tasks, points, params[name].shape[-1]) for name in names}

        def support_loss(varied: Params, params: Params) -> tuple[Tensor, Params]:
            seen: Any = {}
            return self.loss(self.model(params | varied | {SEEN: seen}, support.x), support.y).sum(), seen

        for _ in range(self.inner_steps):
            others = {name: value for name, value in self.for_each_task(params, tasks).items() if name not in names}
            slopes, inputs = torch.func.grad(support_loss, has_aux=True)(probes | others, params)
            rows = {f"{name}.inputs": inputs[name] for name in names}
            rows |= {f"{name}.moves": -self.rate(params, name) * slopes[f"{name}.probe"] for name in names}
            params = params | {name: params[name] - self.rate(params, name) * slopes[name] for name in others}
            params |= {key: torch.cat([params[key], new], -2) if key in params else new for key, new in rows.items()}
        return params
