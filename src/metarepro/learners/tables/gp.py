"""A meta-learned Gaussian process. The network gives its mean m, features φ and noise, and `adapt` is the posterior.

k(x, x′) = c + φ(x)·φ(x′) + Σⱼ dⱼ xⱼ x′ⱼ + a exp(−½ Σⱼ ℓⱼ² (xⱼ − x′ⱼ)²).
A mixed model, a pooled model with an offset and a plain Gaussian process are its special cases.
"""

import math
from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from metarepro.learners.tables.posterior import LEAST_NOISE, Conditioned, Posterior, Prior
from metarepro.networks.layers import Dense
from metarepro.tensors import Params, Points

# The kernel's numbers must cross orders of magnitude, so their logarithms move this much faster than the weights.
PACE = 10
# Training starts close to a linear model with an offset.
HEAD_GAIN = 0.1


@dataclass(kw_only=True)
class GaussianProcess(Posterior):
    features: int

    @property
    def basis(self) -> Dense:
        """For each output, the noise's log variance and then φ."""
        width = getattr(self.model.layers[-1], "inputs")  # noqa: B009
        return Dense("basis", width, self.model.outputs * (1 + self.features), relu=False)

    def init(self, generator: Generator) -> Params:
        outputs, inputs, params = self.model.outputs, self.model.inputs, super().init(generator)
        params |= self.basis.init(generator)
        params |= {name: HEAD_GAIN * params[name] for name in ("head.weight", "basis.weight", "basis.bias")}
        starts = {
            "level": (0.5, [1, 1]),
            "slopes": (0.1, [1, inputs]),
            "sharpness": (inputs**-0.5, [1, inputs]),
            "amplitude": (0.1, [1]),
            "noise": (0.1, [1]),
        }
        logs = {name: torch.full((outputs, *shape), math.log(start) / PACE) for name, (start, shape) in starts.items()}
        return params | logs | {"linear": torch.zeros(inputs, outputs)}

    def prior_at(self, params: Params, x: Tensor) -> Prior:
        def size(name: str) -> Tensor:
            return (PACE * params[name]).exp()

        hidden = self.model.features(params, x)
        mean = self.model.layers[-1](params, hidden) + x @ params["linear"]
        learned = self.basis(params, hidden).unflatten(-1, (self.model.outputs, -1)).transpose(-2, -3)
        x, log_noise = x.unsqueeze(-3), learned[..., :1]
        features = torch.cat([learned[..., 1:], x * size("slopes"), size("level").expand_as(log_noise)], -1)
        # Bounded, so that inputs far from the training rows cannot overflow it.
        noise = size("noise") * (8 * (log_noise[..., 0] / 8).tanh()).exp() + LEAST_NOISE
        return Prior(mean.mT, noise, features, x * size("sharpness"), size("amplitude"))

    def query_loss(self, adapted: Conditioned, query: Points) -> Tensor:
        """The negative log-likelihood alone would give up on hard rows, so each is weighted by its deviation."""
        mean, variance = self.moments(adapted, query.x)
        surprise = ((mean - query.y).square() / variance + variance.log()) / 2
        return (variance.detach().sqrt() * surprise).mean((-2, -1))
