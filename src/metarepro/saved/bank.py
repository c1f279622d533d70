"""The small bank of training tasks that a saved TASML model carries, and fine-tuning on those nearest to a target."""

from dataclasses import fields
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from metarepro.data.tasks.episodes import Episodes
from metarepro.data.tasks.source import TaskSource
from metarepro.errors import InputError
from metarepro.learners.base import Learner
from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.runs.tasml import Objective
from metarepro.tasml.kernels import squared_distances
from metarepro.tasml.objective import WithTarget, fine_tuner, top_tasks
from metarepro.tasml.signatures import SIGNATURES, signatures
from metarepro.tensors import Params, Points, Tasks
from metarepro.training.loop import Trainee

MOST_TASKS = 5000
# About this many numbers, besides the recipes: 16 MB of embeddings, or 8 MB of rows.
EMBEDDING_NUMBERS, ROW_NUMBERS = 2**23, 2**21
FEWEST_TASKS = 50


def small_bank(source: TaskSource, size: int, seed: int) -> Params:
    """Tables `x` and `y`, and `recipes` (tasks, points, 2) of a row in each."""
    rng, size = stream(seed, "saved bank"), min(size, MOST_TASKS)
    if isinstance(source, Episodes):
        # Tasks share embeddings, so many of them fit if they all come from the first few of each class.
        rows = EMBEDDING_NUMBERS // source.inputs
        source.data.keep_first(max(source.shots + source.queries, rows // len(source.data.class_ids("train"))))
        recipes = source.sample(rng, size, "train")
        _, firsts = np.unique(recipes[..., 0], return_index=True)
        if len(firsts) > 2 * rows:
            recipes = recipes[: max(FEWEST_TASKS, np.sort(firsts)[2 * rows] // recipes.shape[1])]
        used, places = np.unique(recipes[..., 0], return_inverse=True)
        recipes[..., 0] = places
        return {"x": source.table[used].half(), "y": source.one_hot, "recipes": torch.from_numpy(recipes)}
    points = source.support_size + source.query_size
    size = min(size, max(FEWEST_TASKS, ROW_NUMBERS // (points * (source.inputs + source.outputs))))
    tasks = source.build(torch.from_numpy(source.sample(rng, size, "train")))
    x, y = (torch.cat(parts, 1).flatten(0, 1) for parts in zip(*tasks, strict=True))
    return {"x": x, "y": y, "recipes": torch.arange(len(x), dtype=torch.int32).reshape(size, points, 1).repeat(1, 1, 2)}


class Bank(TaskSource):
    """The tasks that a model file holds. For a model without any, it still gives the shapes."""

    def __init__(
        self, *, description: dict[str, Any], tensors: Params, device: torch.device, precision: torch.dtype | None
    ) -> None:
        inputs, self.outputs, self.support_size, self.query_size = (
            description[key] for key in ("inputs", "outputs", "support_size", "query_size")
        )
        self.inputs: Any = tuple(inputs) if isinstance(inputs, list) else inputs
        self.tensors, self.tasml = tensors, description["tasml"]

    @cached_property
    def signatures(self) -> Tensor:
        return signatures(self.tasml["signature"], self, self.tensors["recipes"].numpy())

    def sample(self, rng: np.random.Generator, count: int, split: str) -> np.ndarray:
        return np.asarray(rng.choice(self.tensors["recipes"].numpy(), count))

    def build(self, recipes: Tensor) -> Tasks:
        def points(pairs: Tensor) -> Points:
            return Points(
                *(
                    torch.embedding(self.tensors[key], rows).float()
                    for key, rows in zip("xy", pairs.unbind(-1), strict=True)
                )
            )

        return Tasks(*map(points, recipes.tensor_split([self.support_size], dim=-2)))

    def score(self, prediction: Tensor, y: Tensor) -> Tensor:
        raise TypeError("A bank holds training tasks, which are never scored.")

    def nearest(self, target: Tasks) -> np.ndarray:
        distances = squared_distances(SIGNATURES[self.tasml["signature"]](target), self.signatures)
        return np.asarray(self.tensors["recipes"][top_tasks(-distances[0].numpy(), self.tasml["top_m"], False).indices])


def fine_tuned(learner: Learner, params: Params, bank: Bank, support: Points) -> Params:
    objective = Objective(**{setting.name: bank.tasml[setting.name] for setting in fields(Objective)})
    target, batch, steps = Tasks(support, support), objective.drawn, objective.steps
    neighbours = bank.nearest(target)
    # One target's steps never repay compiling them.
    trainer = fine_tuner(objective, WithTarget(learner, target), bank, torch.device("cpu"), planned_steps=0)
    run = Trainee(("saved model",), params, lambda rng, block: rng.choice(neighbours, (len(block), batch)))
    ((_, state),) = trainer.train([run], steps, (), Progress("adapting", steps))
    if state.diverged[0]:
        raise InputError("Fine-tuning on this support diverged. Check its units, or use the model without TASML.")
    return {name: value[0] for name, value in state.params.items()}
