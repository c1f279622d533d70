"""The simple predictors that meta-learning on a table has to beat.

Each maps tasks to predictions (settings, tasks, queries, outputs), one for every setting that validation may choose.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from metarepro.data.tasks.table import TableTasks
from metarepro.tensors import Tasks

PENALTIES = torch.logspace(-4, 4, 17, dtype=torch.float64)
POOLED_PENALTIES = torch.logspace(-7, 2, 10, dtype=torch.float64)
SHRINKAGES = torch.linspace(0, 1, 11)
ROWS_PER_CHUNK = 2**14

# Inputs (..., inputs) to outputs (..., outputs), the same for every task.
Pooled = Callable[[Tensor], Tensor]


def support_mean(tasks: Tasks) -> Tensor:
    return tasks.support.y.mean(1, keepdim=True).expand_as(tasks.query.y)[None]


def per_task_ridge(tasks: Tasks) -> Tensor:
    """A ridge regression on the support alone, with a free intercept."""
    x, y = (tensor.double() for tensor in tasks.support)
    centre, level = x.mean(1, keepdim=True), y.mean(1, keepdim=True)
    left, singular, right = torch.linalg.svd(x - centre, full_matrices=False)
    gains = singular / (singular.square() + PENALTIES[:, None, None])
    return level + ((tasks.query.x - centre) @ right.mT) @ (gains[..., None] * (left.mT @ (y - level)))


def pooled_linear(source: TableTasks) -> list[Pooled]:
    """One ridge regression on all training rows, for each of POOLED_PENALTIES."""
    rows, weights = source.training_rows()
    size = source.inputs + source.outputs
    mean, products = torch.zeros(size, dtype=torch.float64), torch.zeros(size, size, dtype=torch.float64)
    for chunk in np.array_split(np.arange(len(rows)), len(rows) // ROWS_PER_CHUNK + 1):
        points = torch.cat(source.points(torch.from_numpy(rows[chunk])), -1).double()
        weighted = points * torch.from_numpy(weights[chunk, None] / weights.sum())
        mean, products = mean + weighted.sum(0), products + weighted.T @ points
    gram, moment = (products - mean.outer(mean))[: source.inputs].tensor_split([source.inputs], dim=1)
    centre, level = mean.tensor_split([source.inputs])

    def fitted(penalty: Tensor) -> Pooled:
        slopes = torch.linalg.solve(gram + penalty * torch.eye(len(gram)), moment)
        return lambda x: level + (x - centre) @ slopes

    return [fitted(penalty) for penalty in POOLED_PENALTIES]


def unadapted(models: list[Pooled], tasks: Tasks) -> Tensor:
    return torch.stack([model(tasks.query.x).double() for model in models])


def pooled_offset(models: list[Pooled], tasks: Tasks) -> Tensor:
    """Each model, plus each of SHRINKAGES times its mean error on the support."""
    offsets = [(tasks.support.y - model(tasks.support.x)).double().mean(1, keepdim=True) for model in models]
    shrunken = SHRINKAGES[:, None, None, None] * torch.stack(offsets)[:, None]
    return (unadapted(models, tasks)[:, None] + shrunken).flatten(0, 1)
