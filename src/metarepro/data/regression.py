"""Few-shot regression tasks from a family. A recipe's columns are the inputs, then the outputs."""

from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from metarepro.component import Component
from metarepro.data.source import TaskSource
from metarepro.tensors import Points, Tasks


class Family(Protocol):
    inputs: int
    outputs: int

    def sample(self, rng: np.random.Generator, tasks: int, points: int, split: str) -> np.ndarray:
        """(tasks, points, inputs + outputs), with each task's points in random order."""


class RegressionTasks(TaskSource):
    metric = "mse"

    def __init__(
        self, *, family: Component, shots: int, queries: int, device: torch.device, precision: torch.dtype | None
    ) -> None:
        self.family: Family = family.build()
        self.inputs, self.outputs = self.family.inputs, self.family.outputs
        self.support_size, self.query_size = shots, queries

    def sample(self, rng: np.random.Generator, count: int, split: str) -> np.ndarray:
        return np.asarray(self.family.sample(rng, count, self.support_size + self.query_size, split), np.float32)

    def build(self, recipes: Tensor) -> Tasks:
        parts = recipes.tensor_split([self.support_size], dim=-2)
        return Tasks(*(Points(*part.tensor_split([self.inputs], dim=-1)) for part in parts))

    def score(self, prediction: Tensor, y: Tensor) -> Tensor:
        return (prediction - y).square().mean((-2, -1))
