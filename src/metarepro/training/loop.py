"""The one meta-training loop. It also fine-tunes TASML's targets."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils import _pytree as tree

from metarepro.data.source import TaskSource
from metarepro.learners.base import Learner
from metarepro.progress import Progress, log
from metarepro.randomness import stream
from metarepro.tensors import Params
from metarepro.training.compilation import compiled
from metarepro.training.hardware import can_compile
from metarepro.training.optimiser import Adam
from metarepro.training.step import State, initial_state, next_state

# Tasks and noise are drawn for this many steps at a time, from a stream keyed by run and block.
BLOCK = 100
# Compiling takes 5 to 30 seconds, which about this many steps repay.
STEPS_WORTH_COMPILING = 2000


class Trainee(NamedTuple):
    """One of the runs that train together. `draw(rng, steps)` gives recipes (steps, tasks, points, columns)."""

    key: tuple[int | str, ...]
    start: Params
    draw: Callable[[np.random.Generator, range], np.ndarray]


@dataclass
class Trainer:
    learner: Learner
    source: TaskSource
    optimiser: Adam
    task_weights: Sequence[float]
    device: torch.device
    # All steps of the whole cell, so that sharding it cannot change how it is computed.
    planned_steps: int
    steppers: dict[int, Callable[..., None]] = field(default_factory=dict)

    def train(
        self, runs: Sequence[Trainee], steps: int, pauses: Collection[int], progress: Progress
    ) -> Iterator[tuple[int, State]]:
        """Yields at each of `pauses` and at the last step. The state is updated in place: copy what you keep."""
        state = initial_state(self.learner, [run.start for run in runs], self.device)
        weights = torch.tensor(self.task_weights, device=self.device)
        state_leaves = tree.tree_leaves(state)
        for first in range(0, steps, BLOCK):
            recipes, noise = self.draw_block(runs, range(first, first + BLOCK))
            count = min(BLOCK, steps - first)
            for offset in range(count):
                tasks = self.source.build(recipes[offset])
                batch = [tensor.contiguous() for tensor in (*tasks.support, *tasks.query, noise[offset])]
                inputs = [*state_leaves, *batch, weights]
                if len(runs) not in self.steppers:
                    self.steppers[len(runs)] = self.stepper(tree.tree_structure((state, tasks, noise)), inputs)
                self.steppers[len(runs)](*inputs)
                if (step := first + offset + 1) in pauses or step == steps:
                    yield step, state
            progress.advance(count * len(runs), "loss " + " ".join(f"{loss:.3g}" for loss in state.loss.tolist()))

    def draw_block(self, runs: Sequence[Trainee], steps: range) -> tuple[Tensor, Tensor]:
        """Recipes (steps, runs, tasks, points, columns) and noise (steps, runs, tasks, noise_size)."""
        recipes = np.stack([run.draw(stream(*run.key, "tasks", steps.start), steps) for run in runs], 1)
        shape = (len(self.task_weights), self.learner.noise_size(runs[0].start, self.source.query_size))
        size = shape[0] * shape[1]
        # Each step reads a window one further along the same normal numbers. Its own noise is exactly
        # independent, and a block costs one step's draws: PLATIPUS needs a number per weight and task.
        normal = [stream(*run.key, "noise", steps.start).standard_normal(size + BLOCK, np.float32) for run in runs]
        windows = torch.from_numpy(np.stack(normal)).to(self.device).unfold(1, size, 1)
        return torch.from_numpy(recipes).to(self.device), windows.transpose(0, 1).unflatten(-1, shape)

    def stepper(self, structure: tree.TreeSpec, examples: list[Tensor]) -> Callable[..., None]:
        def step(*leaves: Tensor) -> None:
            *stacked, weights = leaves
            one_run = partial(next_state, self.learner, self.optimiser, task_weights=weights)
            if len(stacked[0]) == 1:
                stacked = [leaf[0] for leaf in stacked]
            else:
                one_run = torch.func.vmap(one_run)  # type: ignore[assignment]
            updated = one_run(*tree.tree_unflatten(stacked, structure))
            for old, new in zip(stacked, tree.tree_leaves(updated), strict=False):
                old.copy_(new)

        if self.planned_steps < STEPS_WORTH_COMPILING:
            return step
        if not can_compile(self.device):
            log.warning("No C++ compiler or no Python headers: training without compiling, several times slower.")
            return step
        log.info("compiling the step")
        return compiled(step, examples)
