"""What every learner provides: an adaptation rule, applied to a part of a model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Generator, Tensor

from metarepro.networks.losses import Loss
from metarepro.networks.model import FIXED, Model
from metarepro.tensors import Params, Points, Tasks


@dataclass(kw_only=True)
class Learner(ABC):
    """Methods see one run and a batch of tasks. The loop stacks runs with `vmap` and compiles the step
    if they are pure: no random draws, no `.item()`, and no branch on a tensor's value.
    """

    model: Model
    loss: Loss
    part: str = "all"

    # Entries of the parameters that `after_step` maintains, and that the optimiser leaves alone.
    buffers: ClassVar[tuple[str, ...]] = ()

    def init(self, generator: Generator) -> Params:
        return self.model.init(generator)

    def optimises(self, name: str) -> bool:
        return name not in self.buffers and not name.startswith(FIXED)

    @abstractmethod
    def adapt(self, params: Params, support: Points) -> Any:
        """Whatever `predict` needs, as a tree of tensors."""

    def predict(self, adapted: Any, x: Tensor) -> Tensor:
        """x (tasks, points, inputs) to (tasks, points, outputs)."""
        return self.model(adapted, x)

    def noise_size(self, params: Params, queries: int) -> int:
        """How many standard normal numbers `outer_loss` needs for each task."""
        return 0

    def outer_loss(self, params: Params, tasks: Tasks, noise: Tensor) -> Tensor:
        """One loss for each task. `noise` is (tasks, noise_size)."""
        return self.query_loss(self.adapt(params, tasks.support), tasks.query)

    def after_step(self, before: Params, after: Params, tasks: Tasks) -> Params:
        return after

    def spread(self, adapted: Any, x: Tensor) -> Tensor:
        """How unsure `predict` is of each output, up to a factor that validation tasks settle."""
        return x.new_ones(*x.shape[:-1], 1)

    def adapt_to_any(self, params: Params, support: Points) -> Any:
        """An empty support gives the prior. For a learner that predicts from parameters, those are the prior."""
        is_prior = not support.x.shape[1] and type(self).predict is Learner.predict
        return params if is_prior else self.adapt(params, support)

    def query_loss(self, adapted: Any, query: Points) -> Tensor:
        return self.loss(self.predict(adapted, query.x), query.y)

    def part_of(self, params: Params) -> Params:
        return {name: params[name] for name in self.model.parts[self.part]}

    def for_each_task(self, params: Params, tasks: int) -> Params:
        """The adapted part, as (..., tasks, *shape)."""
        part = self.part_of(params)
        return {name: value.expand(*value.shape[:-3], tasks, *value.shape[-2:]) for name, value in part.items()}

    def gradient(self, params: Params, points: Points) -> Params:
        """Each task's gradient of its own loss on `points`, for the adapted part: (..., tasks, *shape)."""
        per_task = self.for_each_task(params, len(points.x))
        return torch.func.grad(lambda part: self.loss(self.model(params | part, points.x), points.y).sum())(per_task)
