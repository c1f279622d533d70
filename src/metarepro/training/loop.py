"""The one meta-training loop. It also fine-tunes TASML's targets."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils import _pytree as tree

from metarepro.data.tasks.source import TaskSource
from metarepro.learners.base import Learner
from metarepro.networks.seeding import seeded
from metarepro.progress import Progress, log, warn
from metarepro.randomness import stream
from metarepro.tensors import Params, Tasks
from metarepro.training.checkpoints import Checkpoint
from metarepro.training.compilation import Step, captured, compiled, or_as_it_is
from metarepro.training.hardware import can_compile, sent
from metarepro.training.optimiser import Adam
from metarepro.training.purity import impurity
from metarepro.training.step import State, descended, initial_state, meta_gradient
from metarepro.training.steppers import task_by_task, whole_batch

# Tasks and noise are drawn for this many steps at a time, from a stream keyed by run and block.
BLOCK = 100
# Small tasks are built for several steps in one call, as far as they stay in the cache.
NUMBERS_PER_BUILD = 2**16
# Compiling takes from 5 seconds to a minute or two, which about this many steps repay.
STEPS_WORTH_COMPILING = 2000
# A GPU's uncompiled step is already a single CUDA graph, and has less to gain.
GPU_STEPS_WORTH_COMPILING = 50_000

Key = tuple[int | str, ...]
# Steps a state through a block of recipes and noise, yielding after each step.
Advance = Callable[[Tensor, Tensor], Iterator[None]]


class Trainee(NamedTuple):
    """One of the runs that train together. `draw(rng, steps)` gives recipes (steps, tasks, points, columns)."""

    key: Key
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
    # Whether runs are stacked and steps compiled, where that pays. A step that is not pure turns it off.
    compile: bool = True
    steppers: dict[int, Step] = field(default_factory=dict)

    def train(
        self,
        runs: Sequence[Trainee],
        steps: int,
        pauses: Collection[int],
        progress: Progress,
        checkpoint: Checkpoint | None = None,
    ) -> Iterator[tuple[int, State]]:
        """Yields at each of `pauses` and at the last step. The state is updated in place: copy what you keep.

        A checkpoint is taken between steps, after the caller has dealt with any pause.
        """
        state = initial_state(self.learner, [run.start for run in runs], self.device)
        leaves, done, advance = tree.tree_leaves(state), 0, None
        if checkpoint and checkpoint.content.get("loop"):
            done, saved = checkpoint.content["loop"]
            for leaf, value in zip(leaves, saved, strict=True):
                leaf.copy_(value)
            progress.skip(done * len(runs))
        for first in range(done - done % BLOCK, steps, BLOCK):
            recipes, noise = self.draw_block(runs, range(first, first + BLOCK))
            advance = advance or self.advancer(state, recipes[0], noise[0], [run.key for run in runs])
            remaining = range(max(first, done), min(first + BLOCK, steps))
            window = slice(remaining.start - first, remaining.stop - first)
            for index, _ in zip(remaining, advance(recipes[window], noise[window]), strict=True):
                if (step := index + 1) in pauses or step == steps:
                    yield step, state
                if checkpoint and step < steps:
                    checkpoint.reached(loop=(step, leaves))
            # Reading the loss waits for the device, so it is read only when it is shown.
            progress.advance(len(remaining) * len(runs), lambda: " ".join(["loss", *map("{:.3g}".format, state.loss)]))
        if checkpoint:
            checkpoint.content["loop"] = None

    def draw_block(self, runs: Sequence[Trainee], steps: range) -> tuple[Tensor, Tensor]:
        """Recipes (steps, runs, tasks, points, columns) and noise (steps, runs, tasks, noise_size)."""
        recipes = np.stack([run.draw(stream(*run.key, "tasks", steps.start), steps) for run in runs], 1)
        shape = (len(self.task_weights), self.learner.noise_size(runs[0].start, self.source.query_size))
        size = shape[0] * shape[1]
        # Each step reads a window one further along the same normal numbers. Its own noise is exactly
        # independent, and a block costs one step's draws: PLATIPUS needs a number per weight and task.
        normal = [stream(*run.key, "noise", steps.start).standard_normal(size + BLOCK, np.float32) for run in runs]
        windows = sent(np.stack(normal), self.device).unfold(1, size, 1)
        return sent(recipes, self.device), windows.transpose(0, 1).unflatten(-1, shape)

    def advancer(self, state: State, recipes: Tensor, noise: Tensor, keys: Sequence[Key] = ()) -> Advance:
        """The recipes and noise are one step's. `keys` seed whatever a learner draws for itself."""
        leaves, stacked = tree.tree_leaves(state), len(recipes)
        weights = torch.tensor(self.task_weights, device=self.device)
        structure = tree.tree_structure((state, example := self.source.build(recipes), noise))
        at_once = max(1, NUMBERS_PER_BUILD // (example.support.x.numel() + example.query.x.numel()))
        if self.compile and not self.steppers:
            self.compile = self.is_pure(state, example, noise, weights)

        def step(inputs: list[Tensor]) -> None:
            if (runs := len(inputs[0])) not in self.steppers:
                self.steppers[runs] = self.stepper(structure, inputs)
            self.steppers[runs](*inputs)

        def run_by_run(inputs: list[Tensor]) -> None:
            for index in range(stacked):
                # Its result is NaN whatever follows, and a learner that reads values may not bear NaN.
                if not state.diverged[index]:
                    with seeded(*keys[index], "own draws", int(state.steps[index])):
                        step([*(leaf[index, None] for leaf in inputs[:-1]), weights])

        def advance(recipes: Tensor, noise: Tensor) -> Iterator[None]:
            for some_recipes, some_noise in zip(recipes.split(at_once), noise.split(at_once), strict=True):
                support, query = self.source.build(some_recipes)
                for *batch, own_noise in zip(*(t.contiguous() for t in (*support, *query)), some_noise, strict=True):
                    inputs = [*leaves, *batch, own_noise.contiguous(), weights]
                    yield (step if self.compile else run_by_run)(inputs)

        def one_step(recipes: Tensor, noise: Tensor) -> None:
            next(advance(recipes[None], noise[None]))

        if self.device.type != "cuda" or not self.compile:
            return advance
        return partial(map, or_as_it_is(captured, one_step, [recipes, noise], leaves))

    def is_pure(self, state: State, tasks: Tasks, noise: Tensor, weights: Tensor) -> bool:
        learner, on_images = self.learner, self.source.holds_images
        if on_images:
            # One task tells as much, in less memory.
            (tasks, noise), weights = tree.tree_map(lambda leaf: leaf[:, :1], (tasks, noise)), weights[:1]

        def update(state: State, tasks: Tasks, noise: Tensor) -> State:
            # Runs on images are never stacked, so it is no matter that vmap lacks the second derivative of pooling.
            trial = state._replace(mean={}) if on_images else state
            return descended(
                learner, self.optimiser, trial, tasks, *meta_gradient(learner, trial, tasks, noise, weights)
            )

        first_run = tree.tree_map(lambda leaf: leaf[:1].clone(), (state, tasks, noise))
        if reason := impurity(learner, update, first_run):
            warn(
                f"The training step {reason}, so it can be neither stacked nor compiled. Each seed trains alone, "
                "which takes a small network about ten times as long. A large one loses less."
            )
        return not reason

    def stepper(self, structure: tree.TreeSpec, examples: list[Tensor]) -> Step:
        points = len(self.task_weights) * (self.source.support_size + self.source.query_size)
        is_large = self.source.holds_images and points > self.source.points_per_chunk
        make = task_by_task if is_large else whole_batch
        return make(self.learner, self.optimiser, self.prepared, structure, examples)

    def prepared(self, step: Step, examples: list[Tensor]) -> Step:
        on_gpu = self.device.type == "cuda"
        enough = GPU_STEPS_WORTH_COMPILING if on_gpu else STEPS_WORTH_COMPILING
        # Triton 3.6 fails on MAML's step through Conv-4, so images stay with the plain CUDA graph.
        if not self.compile or self.planned_steps < enough or (on_gpu and self.source.holds_images):
            return step
        if not can_compile(self.device):
            warn("No C++ compiler or no Python headers: training without compiling, several times slower.")
            return step
        log.info("compiling the step")
        return or_as_it_is(compiled, step, examples)
