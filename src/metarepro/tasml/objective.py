"""TASML's objective (C.1) for one target D, for the workflow and for saved models:

β₁ Σᵢ αᵢ(D) L(Alg(θ, Dᵢ_support), Dᵢ_query) + β₂ L(Alg(θ, D), D).

A step has one loss for each of a batch of tasks drawn by α, then one for the target. A target of the bank's shape rides
in the batch (`draw_batches`); any other is held by the learner (`WithTarget`).
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from metarepro.data.tasks.source import TaskSource
from metarepro.errors import InputError
from metarepro.learners.base import Learner
from metarepro.runs.tasml import Objective
from metarepro.tensors import Params, Points, Tasks
from metarepro.training.loop import Trainer
from metarepro.training.optimiser import Adam


class Neighbours(NamedTuple):
    """Bank tasks, and the chance of drawing each."""

    indices: np.ndarray
    chances: np.ndarray


def top_tasks(alpha: np.ndarray, top_m: int, weighted: bool) -> Neighbours:
    """The M largest weights. Negative ones would make the objective unbounded, so they are left out."""
    indices = np.argsort(-alpha, kind="stable")[:top_m]
    weights = alpha[indices] if weighted else np.ones(len(indices))
    kept = weights > 0
    if not kept.any():
        raise InputError("No task in the bank has a positive weight for a target. Widen the kernel.")
    return Neighbours(indices[kept], weights[kept] / weights[kept].sum())


def objective_weights(batch: int, beta: tuple[float, float]) -> list[float]:
    return [beta[0] / batch] * batch + [beta[1]]


def fine_tuner(
    objective: Objective, learner: Learner, source: TaskSource, device: torch.device, planned_steps: int
) -> Trainer:
    weights = objective_weights(objective.drawn, objective.beta)
    return Trainer(learner, source, Adam(**objective.optimiser), weights, device, planned_steps)


def draw_batches(
    bank: np.ndarray,
    neighbours: Neighbours,
    support: np.ndarray | None,
    batch: int,
    rng: np.random.Generator,
    steps: range,
) -> np.ndarray:
    """Recipes (steps, batch + 1, points, columns): tasks drawn by weight, then the target.

    Only the target's support is passed in. It rides in the same batch, with that support repeated as its
    queries; where the repeats do not come out even, each step carries on where the last one stopped.
    Without a `support`, for a target that the learner holds, the batch is the drawn tasks alone.
    """
    drawn = bank[rng.choice(neighbours.indices, (len(steps), batch), p=neighbours.chances)]
    if support is None:
        return np.asarray(drawn)
    queries = bank.shape[1] - len(support)
    repeated = (np.array(steps)[:, None] * queries + np.arange(queries)) % len(support)
    target = np.concatenate([np.broadcast_to(support, (len(steps), *support.shape)), support[repeated]], 1)
    return np.concatenate([drawn, target[:, None]], 1)


class WithTarget(Learner):
    """Its outer losses end with the target's, whose support may have any size and any classes."""

    def __init__(self, learner: Learner, target: Tasks) -> None:
        super().__init__(model=learner.model, loss=learner.loss, part=learner.part)
        self.learner, self.target = learner, target
        self.buffers = learner.buffers  # type: ignore[misc]

    def adapt(self, params: Params, support: Points) -> Any:
        return self.learner.adapt(params, support)

    def target_noise_size(self, params: Params) -> int:
        return self.learner.noise_size(params, self.target.query.x.shape[1])

    def noise_size(self, params: Params, queries: int) -> int:
        return self.target_noise_size(params) + self.learner.noise_size(params, queries)

    def outer_loss(self, params: Params, tasks: Tasks, noise: Tensor) -> Tensor:
        for_target, for_tasks = noise.tensor_split([self.target_noise_size(params)], dim=1)
        own = self.learner.outer_loss(params, self.target, for_target[:1])
        return torch.cat([self.learner.outer_loss(params, tasks, for_tasks[:-1]), own])

    def after_step(self, before: Params, after: Params, tasks: Tasks) -> Params:
        return self.learner.after_step(before, after, tasks)
