"""Few-shot classification tasks from a labelled store. A recipe's columns are row and label."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from metarepro.data.stores.labelled import LabelledSet
from metarepro.data.tasks.source import TaskSource
from metarepro.randomness import distinct, draw_classes
from metarepro.tensors import Points, Tasks

PIXELS_PER_CHUNK = 2**17


class Episodes(TaskSource):
    metric = "accuracy"

    def __init__(
        self,
        *,
        store: Path,
        ways: int,
        shots: int,
        queries: int,
        device: torch.device,
        precision: torch.dtype | None,
    ) -> None:
        self.data = LabelledSet(store)
        self.data.require_episodes({}, shots + queries)
        self.table = torch.from_numpy(self.data.x).to(device)
        self.one_hot = torch.eye(ways, device=device)
        self.shots, self.queries, self.outputs = shots, queries, ways
        if self.table.is_floating_point():
            self.inputs, self.dtype = self.table.shape[1], precision or self.table.dtype
        else:
            self.inputs, self.dtype = tuple(self.table.shape[1:]), self.table.dtype
            self.points_per_chunk = PIXELS_PER_CHUNK * (16 if device.type == "cuda" else 1) // self.table.shape[1] ** 2
        self.support_size, self.query_size = ways * shots, ways * queries

    def has_tasks(self, split: str) -> bool:
        return len(self.data.class_ids(split)) >= self.outputs

    def classes_of(self, split: str) -> np.ndarray:
        if not self.has_tasks(split):
            self.data.require_episodes({split: self.outputs}, 0)
        return self.data.class_ids(split)

    def sample(self, rng: np.random.Generator, count: int, split: str) -> np.ndarray:
        candidates = self.classes_of(split)
        classes = candidates[draw_classes(rng, count, len(candidates), self.outputs)]
        rows = self.data.starts[classes, None] + distinct(rng, self.data.sizes[classes], self.shots + self.queries)
        pairs = np.stack(np.broadcast_arrays(rows, np.arange(self.outputs)[:, None]), -1, dtype=np.int32)
        return np.concatenate([part.reshape(count, -1, 2) for part in np.split(pairs, [self.shots], 2)], 1)

    def build(self, recipes: Tensor) -> Tasks:
        return Tasks(*map(self.points, recipes.tensor_split([self.support_size], dim=-2)))

    def points(self, pairs: Tensor) -> Points:
        rows, labels = pairs.unbind(-1)
        x = torch.embedding(self.table.flatten(1), rows).unflatten(-1, self.table.shape[1:])
        return Points(x.to(self.dtype), torch.embedding(self.one_hot, labels))

    def score(self, prediction: Tensor, y: Tensor) -> Tensor:
        accuracy = 100 * (prediction.argmax(-1) == y.argmax(-1)).float().mean(-1)
        return torch.where(prediction.isfinite().all(-1).all(-1), accuracy, torch.nan)

    def with_all_queries(self, recipe: np.ndarray) -> np.ndarray:
        support = recipe[: self.support_size]
        parts = [support]
        for row, label in support[:: self.shots]:
            index = np.searchsorted(self.data.starts, row, side="right") - 1
            rest = np.setdiff1d(self.data.starts[index] + np.arange(self.data.sizes[index]), support[:, 0])
            parts.append(np.stack([rest, np.full_like(rest, label)], -1))
        return np.concatenate(parts, dtype=np.int32)


class TurnedEpisodes(Episodes):
    """In training, an image class turned by a quarter, a half or three quarters is a class of its own."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.images = len(self.table)
        self.table = torch.cat([self.table.rot90(turns, (1, 2)) for turns in range(4)])

    def sample(self, rng: np.random.Generator, count: int, split: str) -> np.ndarray:
        recipes = super().sample(rng, count, split)
        if split == "train":
            turns = rng.integers(4, size=(count, self.outputs), dtype=np.int32)
            recipes[..., 0] += self.images * np.take_along_axis(turns, recipes[..., 1], 1)
        return recipes
