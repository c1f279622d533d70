"""MAML and BOIL on the residual network, with no copy of its two large weights for each task.

A weight's gradient is XᵀΔ, for its inputs X and the loss's slopes Δ by its outputs, both (tasks, points, width).
Each step only appends X and −αΔ to a pair of factors. Δ is the gradient by a probe of zeros added to the output.
"""

import torch
from torch import Tensor

from metarepro.learners.gradient import GradientSteps
from metarepro.networks.residual import ResidualModel
from metarepro.tensors import Params, Points


class LowRankSteps(GradientSteps):
    model: ResidualModel

    def adapt(self, params: Params, support: Points) -> Params:
        points, width = support.x.shape[1:]
        if 2 * points * self.inner_steps > width:
            return super().adapt(params, support)
        for _ in range(self.inner_steps):
            params = params | self.step(params, support)
        return params

    def step(self, params: Params, support: Points) -> Params:
        inputs = {"first": support.x, "second": self.model.block.hidden(params, support.x)}
        probes = {f"{name}.probe": support.y.new_zeros(support.x.shape) for name in inputs}
        head = {name: value for name, value in self.for_each_task(params, len(support.x)).items() if name not in inputs}

        def support_loss(varied: Params) -> Tensor:
            return self.loss(self.model(params | varied, support.x), support.y).sum()

        slopes = torch.func.grad(support_loss)(probes | head)
        changes = {name: params[name] - self.rate(params, name) * slopes[name] for name in head}
        for name, x in inputs.items():
            for key, rows in {
                f"{name}.inputs": x,
                f"{name}.moves": -self.rate(params, name) * slopes[f"{name}.probe"],
            }.items():
                changes[key] = torch.cat([params[key], rows], -2) if key in params else rows
        return changes
