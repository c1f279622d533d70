"""TASML's objective (C.1) for one target D, as batches for the meta-training loop:

β₁ Σᵢ αᵢ(D) L(Alg(θ, Dᵢ_support), Dᵢ_query) + β₂ L(Alg(θ, D), D).
"""

from typing import NamedTuple

import numpy as np

from metarepro.errors import InputError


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


def draw_batches(
    bank: np.ndarray,
    neighbours: Neighbours,
    support: np.ndarray,
    batch: int,
    rng: np.random.Generator,
    steps: range,
) -> np.ndarray:
    """Recipes (steps, batch + 1, points, columns): tasks drawn by weight, then the target.

    Only the target's support is passed in. It rides in the same batch, with that support repeated as its
    queries; where the repeats do not come out even, each step carries on where the last one stopped.
    """
    drawn = bank[rng.choice(neighbours.indices, (len(steps), batch), p=neighbours.chances)]
    queries = bank.shape[1] - len(support)
    repeated = (np.array(steps)[:, None] * queries + np.arange(queries)) % len(support)
    target = np.concatenate([np.broadcast_to(support, (len(steps), *support.shape)), support[repeated]], 1)
    return np.concatenate([drawn, target[:, None]], 1)
