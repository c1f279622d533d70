"""Few-shot regression tasks from a family. A recipe's columns are the inputs, then the outputs."""

import numpy as np
import torch
from torch import Tensor

from metarepro.component import Component
from metarepro.data.families.base import Family
from metarepro.data.tasks.source import TaskSource
from metarepro.tensors import Points, Tasks


class RegressionTasks(TaskSource):
    metric = "mse"

    def __init__(
        self,
        *,
        family: Component,
        shots: int,
        queries: int,
        device: torch.device,
        precision: torch.dtype | None,
    ) -> None:
        self.family: Family = family.build()
        self.inputs, self.outputs = self.family.inputs, self.family.outputs
        self.support_size, self.query_size = shots, queries

    def sample(self, rng: np.random.Generator, count: int, split: str) -> np.ndarray:
        return self.sample_named(rng, count, split)[0]

    def sample_named(self, rng: np.random.Generator, count: int, split: str) -> tuple[np.ndarray, np.ndarray]:
        recipes, names = self.family.sample_named(rng, count, self.support_size + self.query_size, split)
        return np.asarray(recipes, np.float32), names

    def build(self, recipes: Tensor) -> Tasks:
        parts = recipes.tensor_split([self.support_size], dim=-2)
        return Tasks(*(Points(*part.tensor_split([self.inputs], dim=-1)) for part in parts))

    def score(self, prediction: Tensor, y: Tensor) -> Tensor:
        return (prediction - y).square().mean((-2, -1))
