"""The loop, set up for ordinary meta-training: equal weights on tasks drawn from the training split."""

import numpy as np
import torch

from metarepro.training.hardware import fast_precision
from metarepro.training.loop import Trainee, Trainer
from metarepro.training.optimiser import Adam
from metarepro.training.setup import Setup, assemble, initial_params


def meta_trainer(setup: Setup, optimiser: Adam, batch: int, steps: int, device: torch.device) -> Trainer:
    learner, source = assemble(setup, device, fast_precision(device))
    return Trainer(learner, source, optimiser, [1 / batch] * batch, device, planned_steps=steps)


def trainee(trainer: Trainer, seed: int) -> Trainee:
    batch = len(trainer.task_weights)

    def draw(rng: np.random.Generator, steps: range) -> np.ndarray:
        recipes = trainer.source.sample(rng, len(steps) * batch, "train")
        return recipes.reshape(len(steps), batch, *recipes.shape[1:])

    return Trainee((seed, "meta-train"), initial_params(trainer.learner, seed), draw)
