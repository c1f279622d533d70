"""A task's signature Φ: one vector that stands for it in the kernel. Each maps tasks to (tasks, size)."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from metarepro.data.tasks.source import TaskSource
from metarepro.randomness import stream
from metarepro.tensors import Tasks


def support_mean(tasks: Tasks) -> Tensor:
    """The paper's."""
    return tasks.support.x.mean(1, dtype=torch.float64)


def support_and_query_mean(tasks: Tasks) -> Tensor:
    """The released code's. It lets the images that a task is scored on influence training."""
    return torch.cat([tasks.support.x, tasks.query.x], 1).mean(1, dtype=torch.float64)


def random_features(tasks: Tasks, size: int = 256) -> Tensor:
    """For regression, where tasks differ in y: the mean of random Fourier features of the (x, y) pairs."""
    pairs = torch.cat(tasks.support, -1).double()
    frequencies = torch.from_numpy(stream("signature").normal(size=(pairs.shape[-1], size // 2)))
    angles = pairs @ frequencies.to(pairs.device)
    return torch.cat([angles.cos(), angles.sin()], -1).mean(1) * (2 / size) ** 0.5


SIGNATURES: dict[str, Callable[[Tasks], Tensor]] = {
    "support": support_mean,
    "support_and_query": support_and_query_mean,
    "random_features": random_features,
}


def signatures(name: str, source: TaskSource, recipes: np.ndarray) -> Tensor:
    return source.map_tasks(SIGNATURES[name], torch.from_numpy(recipes))
