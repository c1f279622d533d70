"""A family where the best conditional risk is known, to put Theorem A.1 to the test.

A task is y = ⟨w, x⟩ + noise, with w drawn near one of a few centres. The inner algorithm is a ridge
regression pulled towards θ, so its solution Aθ + b is affine in θ and every outer problem is least squares.
The best any rule can predict is the posterior mean of w, so excess risk is the squared distance from it.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

SIZE, SHOTS, QUERIES = 3, 6, 20
SPREAD, NOISE = 0.3, 0.7
# With this penalty, the ridge pulled towards a cluster's centre is the posterior mean within that cluster.
PENALTY = (NOISE / SPREAD) ** 2
CENTRES = 1.2 * torch.tensor([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]], dtype=torch.float64) / 3**0.5
EYE = torch.eye(SIZE, dtype=torch.float64)


class ClusterTasks(NamedTuple):
    x: Tensor
    y: Tensor
    query_x: Tensor
    query_y: Tensor

    def inner_solution(self) -> tuple[Tensor, Tensor]:
        """A (tasks, size, size) and b (tasks, size, 1)."""
        inverse = torch.linalg.inv(self.x.mT @ self.x + PENALTY * EYE)
        return PENALTY * inverse, inverse @ self.x.mT @ self.y

    def signatures(self) -> Tensor:
        """The mean of x·y. Supports have orthogonal columns, so it holds all that they say about w."""
        return (self.x * self.y).mean(1)

    def posterior_mean(self) -> Tensor:
        covariance = SPREAD**2 * self.x @ self.x.mT + NOISE**2 * torch.eye(SHOTS)
        residuals = self.y - self.x @ CENTRES.T
        chances = (-0.5 * (residuals * torch.linalg.solve(covariance, residuals)).sum(1)).softmax(-1)
        slope, offset = self.inner_solution()
        return slope @ (chances @ CENTRES)[..., None] + offset


def draw(rng: np.random.Generator, count: int) -> ClusterTasks:
    def normal(*shape: int) -> Tensor:
        return torch.from_numpy(rng.normal(size=(count, *shape)))

    w = CENTRES[rng.integers(len(CENTRES), size=count), :, None] + SPREAD * normal(SIZE, 1)
    x = torch.cat([SHOTS**0.5 * torch.linalg.qr(normal(SHOTS, SIZE)).Q, normal(QUERIES, SIZE)], 1)
    y = x @ w + NOISE * normal(SHOTS + QUERIES, 1)
    return ClusterTasks(x[:, :SHOTS], y[:, :SHOTS], x[:, SHOTS:], y[:, SHOTS:])


def excess_risk(bank: ClusterTasks, weights: Tensor, targets: ClusterTasks) -> float:
    """Of the θ that minimises the bank's query losses under each target's `weights` (targets, N)."""
    slope, offset = bank.inner_solution()
    design, wanted = bank.query_x @ slope, bank.query_y - bank.query_x @ offset
    gram, moment = (torch.tensordot(weights, design.mT @ side, 1) for side in (design, wanted))
    slope, offset = targets.inner_solution()
    return float((slope @ torch.linalg.solve(gram, moment) + offset - targets.posterior_mean()).square().sum(1).mean())
