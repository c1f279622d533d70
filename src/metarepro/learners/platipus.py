"""PLATIPUS (Finn et al. 2018): MAML from a random start.

Training draws θ from q = N(μ − γ_q ∇L_Q(μ), σ_q²), adapts it, and adds KL(q ‖ p) to the query loss,
with p = N(μ − γ_p ∇L_S(μ), σ_p²). Testing draws from p alone, adapts each draw and averages predictions.
"""

from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from metarepro.learners.gradient import GradientSteps
from metarepro.tensors import Params, Points, Tasks


@dataclass(kw_only=True)
class Platipus(GradientSteps):
    kl_weight: float
    log_variance: float
    samples: int

    def init(self, generator: Generator) -> Params:
        params = super().init(generator)
        for name, mean in self.part_of(params).items():
            for side in "pq":
                params[f"log_variance_{side}.{name}"] = torch.full_like(mean, self.log_variance)
                params[f"rate_{side}.{name}"] = torch.zeros_like(mean)
        return params

    def noise_size(self, params: Params, queries: int) -> int:
        return sum(mean.numel() for mean in self.part_of(params).values())

    def means(self, params: Params, side: str, points: Points) -> Params:
        slopes = self.gradient(params, points)
        return {name: params[name] - params[f"rate_{side}.{name}"] * slopes[name] for name in slopes}

    def draw(self, params: Params, side: str, means: Params, noise: Tensor) -> Params:
        """noise (..., noise_size) to weights (..., *shape)."""
        pieces = noise.split([params[name].numel() for name in means], dim=-1)
        return params | {
            name: mean + (params[f"log_variance_{side}.{name}"] / 2).exp() * piece.unflatten(-1, mean.shape[-2:])
            for (name, mean), piece in zip(means.items(), pieces, strict=True)
        }

    def outer_loss(self, params: Params, tasks: Tasks, noise: Tensor) -> Tensor:
        q, p = self.means(params, "q", tasks.query), self.means(params, "p", tasks.support)
        adapted = super().adapt(self.draw(params, "q", q, noise), tasks.support)
        divergence = torch.zeros_like(noise[:, 0])
        for name in q:
            log_q, log_p = params[f"log_variance_q.{name}"], params[f"log_variance_p.{name}"]
            terms = log_p - log_q + (log_q.exp() + (q[name] - p[name]).square()) * (-log_p).exp() - 1
            divergence = divergence + terms.sum((-2, -1)) / 2
        query_loss = self.loss(self.model(adapted, tasks.query.x), tasks.query.y)
        return query_loss + self.kl_weight * divergence

    def adapt(self, params: Params, support: Points) -> Params:
        """Weights (samples, tasks, *shape). Every task gets the same draws, so predictions are repeatable."""
        noise = torch.randn(self.samples, 1, self.noise_size(params, 0), generator=Generator().manual_seed(0))
        starts = self.draw(params, "p", self.means(params, "p", support), noise.to(support.y))
        return super().adapt(starts, support)

    def predict(self, adapted: Params, x: Tensor) -> Tensor:
        return self.model(adapted, x).mean(0)
