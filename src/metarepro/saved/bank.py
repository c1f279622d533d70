"""The small bank of training tasks that a saved TASML model carries, and fine-tuning on those nearest to a target."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from metarepro.conditioning.finetuning import top_tasks
from metarepro.conditioning.kernels import squared_distances
from metarepro.conditioning.signatures import SIGNATURES, signatures
from metarepro.data.episodes import Episodes
from metarepro.data.source import TaskSource
from metarepro.errors import InputError
from metarepro.learners.base import Learner
from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.tensors import Params, Points, Tasks
from metarepro.training.loop import Trainee, Trainer
from metarepro.training.optimiser import Adam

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


class WithTarget(Learner):
    """TASML's objective for one target, whose support, unlike a workflow's, may have any size and any classes."""

    def __init__(self, learner: Learner, target: Tasks, beta: tuple[float, float]) -> None:
        super().__init__(model=learner.model, loss=learner.loss, part=learner.part)
        self.learner, self.target, self.beta = learner, target, beta
        self.buffers = learner.buffers  # type: ignore[misc]

    def adapt(self, params: Params, support: Points) -> Any:
        return self.learner.adapt(params, support)

    def target_noise_size(self, params: Params) -> int:
        return self.learner.noise_size(params, self.target.query.x.shape[1])

    def noise_size(self, params: Params, queries: int) -> int:
        return self.target_noise_size(params) + self.learner.noise_size(params, queries)

    def outer_loss(self, params: Params, tasks: Tasks, noise: Tensor) -> Tensor:
        for_target, for_tasks = noise.tensor_split([self.target_noise_size(params)], dim=1)
        own = self.learner.outer_loss(params, self.target, for_target[:1])
        return self.beta[0] * self.learner.outer_loss(params, tasks, for_tasks) + self.beta[1] * own

    def after_step(self, before: Params, after: Params, tasks: Tasks) -> Params:
        return self.learner.after_step(before, after, tasks)


def fine_tuned(learner: Learner, params: Params, bank: Bank, support: Points) -> Params:
    settings, target = bank.tasml, Tasks(support, support)
    neighbours, batch, steps = bank.nearest(target), settings["batch"], settings["steps"]
    objective = WithTarget(learner, target, settings["beta"])
    # One target's steps never repay compiling them.
    trainer = Trainer(objective, bank, Adam(**settings["optimiser"]), [1 / batch] * batch, torch.device("cpu"), 0)
    run = Trainee(("saved model",), params, lambda rng, block: rng.choice(neighbours, (len(block), batch)))
    ((_, state),) = trainer.train([run], steps, (), Progress("adapting", steps))
    if state.diverged[0]:
        raise InputError("Fine-tuning on this support diverged. Check its units, or use the model without TASML.")
    return {name: value[0] for name, value in state.params.items()}
