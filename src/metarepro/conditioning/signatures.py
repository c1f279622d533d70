"""A task's signature Φ: one vector that stands for it in the kernel. Each maps tasks to (tasks, size)."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from metarepro.data.episodes import Episodes
from metarepro.data.labelled import LabelledSet
from metarepro.data.source import TaskSource
from metarepro.randomness import stream
from metarepro.tensors import Tasks

POINTS_PER_CHUNK = 4096
PROFILE_SHARPNESS = 10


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


def class_profile(centroids: Tensor, tasks: Tasks) -> Tensor:
    """Which training classes the task's classes resemble. Unlike a mean, it does not blur them together."""
    prototypes = normalize(tasks.support.y.mT @ tasks.support.x, dim=-1)
    return (PROFILE_SHARPNESS * prototypes @ centroids.T).softmax(-1).mean(1, dtype=torch.float64)


def training_centroids(data: LabelledSet) -> Tensor:
    means = [data.x[data.starts[index] :][: data.sizes[index]].mean(0) for index in data.class_ids("train")]
    return normalize(torch.from_numpy(np.stack(means)), dim=-1)


def signature_function(name: str, source: TaskSource) -> Callable[[Tasks], Tensor]:
    if name == "class_profile":
        assert isinstance(source, Episodes)
        return partial(class_profile, training_centroids(source.data))
    if name == "random_features":
        return random_features
    return {"support": support_mean, "support_and_query": support_and_query_mean}[name]


def signatures(name: str, source: TaskSource, recipes: np.ndarray) -> Tensor:
    signature = signature_function(name, source)
    chunks = torch.from_numpy(recipes).split(max(1, POINTS_PER_CHUNK // recipes.shape[1]))
    return torch.cat([signature(source.build(chunk)) for chunk in chunks])
