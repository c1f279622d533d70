"""BMAML (Kim et al. 2018): P particles follow the Stein variational gradient; their mean predicts.

θᵢ += (α / P) Σⱼ kᵢⱼ [−∇L_S(θⱼ) + (2 / h)(θᵢ − θⱼ)],   kᵢⱼ = exp(−‖θᵢ − θⱼ‖² / h),
h = median squared distance / ln P, held constant. Particles are (P, tasks, *shape).
"""

import math
from dataclasses import dataclass

import torch
from torch import Generator, Tensor

from metarepro.learners.gradient import GradientSteps
from metarepro.tensors import Params, Points

SPREAD = 0.1


def by_task(particles: Params) -> Tensor:
    """(tasks, P, all coordinates)."""
    return torch.cat([value.flatten(2) for value in particles.values()], -1).transpose(0, 1)


@dataclass(kw_only=True)
class Bmaml(GradientSteps):
    particles: int

    def init(self, generator: Generator) -> Params:
        params = super().init(generator)
        # Particles that start together never part.
        return params | {
            name: value + SPREAD * torch.randn(self.particles, 1, *value.shape, generator=generator)
            for name, value in self.part_of(params).items()
        }

    def bandwidth(self, distances: Tensor) -> Tensor | float:
        if self.particles == 1:
            return 1.0
        rows, columns = torch.triu_indices(self.particles, self.particles, 1, device=distances.device)
        median = distances.detach()[:, rows, columns].median(-1).values
        return median[:, None, None].clamp(min=1e-12) / math.log(self.particles)

    def direction(self, params: Params, support: Points) -> Params:
        slopes = self.gradient(params, support)
        theta = by_task(self.part_of(params))
        differences = theta[:, :, None] - theta[:, None]
        distances = differences.square().sum(-1)
        bandwidth = self.bandwidth(distances)
        kernel = torch.exp(-distances / bandwidth)
        repulsion = 2 / bandwidth * (kernel[..., None] * differences).sum(2)
        stein = ((kernel @ by_task(slopes) - repulsion) / self.particles).transpose(0, 1)
        pieces = stein.split([slope[0, 0].numel() for slope in slopes.values()], dim=-1)
        return {name: piece.reshape_as(slopes[name]) for name, piece in zip(slopes, pieces, strict=True)}

    def predict(self, adapted: Params, x: Tensor) -> Tensor:
        return self.model(adapted, x).mean(0)
