"""What training needs from a distribution of tasks.

A task is first a *recipe*, a small array (points, columns) with the support's points before the queries:
the points themselves for regression, row numbers and labels for a stored data set. Recipes are cheap to
draw in bulk, to keep in a bank and to rearrange.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from metarepro.tensors import Tasks

POINTS_PER_CHUNK = 4096


class TaskSource(ABC):
    # A number of features, or an image's shape.
    inputs: Any
    outputs: int
    support_size: int
    query_size: int
    metric: str
    points_per_chunk = POINTS_PER_CHUNK

    @property
    def holds_images(self) -> bool:
        return isinstance(self.inputs, tuple)

    @abstractmethod
    def sample(self, rng: np.random.Generator, count: int, split: str) -> np.ndarray:
        """Recipes, (count, points, columns)."""

    @abstractmethod
    def build(self, recipes: Tensor) -> Tasks:
        """Recipes (..., points, columns) to tensors (..., points, features)."""

    @abstractmethod
    def score(self, prediction: Tensor, y: Tensor) -> Tensor:
        """Each task's `metric`; NaN if a prediction is not finite."""

    def with_all_queries(self, recipe: np.ndarray) -> np.ndarray:
        """The same task and support, with every query that the source can give it."""
        return recipe

    def units(self, recipes: np.ndarray) -> np.ndarray:
        """A number for each recipe. Those that share one are not independent, and count once in an interval."""
        return np.arange(len(recipes))

    def map_tasks(self, function: Callable[[Tasks], Tensor], recipes: Tensor) -> Tensor:
        """A row of results for each recipe, in the memory of a few tasks however many there are."""
        size = max(1, self.points_per_chunk // recipes.shape[1])
        first = function(self.build(recipes[:size]))
        # Results kept in a list would pin the freed chunks between them, and the heap would keep growing.
        results = first.new_empty(len(recipes), *first.shape[1:])
        results[:size] = first
        for start in range(size, len(recipes), size):
            results[start : start + size] = function(self.build(recipes[start : start + size]))
        return results

    def map_recipes(self, function: Callable[[Tasks], Tensor], recipes: np.ndarray) -> np.ndarray:
        """`map_tasks`, on a CPU."""
        return self.map_tasks(function, torch.from_numpy(recipes)).numpy()
