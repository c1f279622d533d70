"""The tasks that TASML adapts to."""

from collections.abc import Iterable

import numpy as np
import torch

from metarepro.component import Component
from metarepro.data.tasks.source import TaskSource
from metarepro.randomness import stream


def target_source(training: Component, ways: int | None, device: torch.device) -> TaskSource:
    """The training tasks' source or, given `ways`, one like it with that many classes a task."""
    source: TaskSource = training.build(device=device, precision=None, **({"ways": ways} if ways else {}))
    return source


def draw_targets(source: TaskSource, seed: int, split: str, targets: Iterable[int]) -> np.ndarray:
    """Recipes. Each target has a stream of its own, so it is the same however many are drawn."""
    return np.concatenate([source.sample(stream(seed, split, target), 1, split) for target in targets])
