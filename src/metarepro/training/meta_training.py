"""The loop, set up for ordinary meta-training: equal weights on tasks drawn from the training split."""

import numpy as np
import torch

from metarepro.learners.base import Learner
from metarepro.runs.setup import Trial
from metarepro.training.hardware import fast_precision
from metarepro.training.loop import Trainee, Trainer
from metarepro.training.optimiser import Adam
from metarepro.training.setup import Setup, assemble, initial_params
from metarepro.training.step import OF_LEARNER, OF_OPTIMISER, with_options


def meta_trainer(setup: Setup, optimiser: Adam, batch: int, steps: int, device: torch.device) -> Trainer:
    learner, source = assemble(setup, device, fast_precision(device))
    return Trainer(learner, source, optimiser, [1 / batch] * batch, device, planned_steps=steps)


def with_trial(learner: Learner, trial: Trial | None) -> Learner:
    return with_options(learner, trial["learner"] if trial else {})


def trainee(trainer: Trainer, seed: int, trial: Trial | None = None) -> Trainee:
    """A seed's trials start from the same weights, and see the same tasks."""
    batch = len(trainer.task_weights)

    def draw(rng: np.random.Generator, steps: range) -> np.ndarray:
        recipes = trainer.source.sample(rng, len(steps) * batch, "train")
        return recipes.reshape(len(steps), batch, *recipes.shape[1:])

    learner, settings = with_trial(trainer.learner, trial), dict[str, torch.Tensor]()
    if trial:
        for prefix, values in [(OF_OPTIMISER, trial["optimiser"]), (OF_LEARNER, trial["learner"])]:
            settings |= {prefix + name: torch.tensor(float(value)) for name, value in values.items()}
    return Trainee((seed, "meta-train"), initial_params(learner, seed) | settings, draw)
