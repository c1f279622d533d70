"""metarepro's own loop, on the settings that the paper preset gives it, in the form that the peers have."""

from functools import partial
from pathlib import Path

import numpy as np

from metarepro.conditioning.finetuning import Neighbours, draw_batches, objective_weights
from metarepro.config.loading import load, read_preset
from metarepro.experiments.regression_runs import regression_setup
from metarepro.experiments.study import Study
from metarepro.experiments.tasml_runs import Chain
from metarepro.progress import Progress
from metarepro.registry import FAMILIES, LEARNERS
from metarepro.training.hardware import use_device
from metarepro.training.loop import Trainee, Trainer
from metarepro.training.meta_training import trainee
from metarepro.training.optimiser import Adam
from metarepro.training.setup import assemble, initial_params

PRESETS = Path(__file__).parents[1] / "config"
PAPER = load(read_preset("paper", PRESETS), PRESETS)
CPU = use_device("cpu")


def advancing(trainer, runs, steps):
    def advance():
        ((_, state),) = trainer.train(runs, steps, (), Progress("timing", steps * len(runs)))
        return state.loss.mean().item()

    return advance


def sine(method, shots, steps, runs, precision):
    lava = PAPER.lava
    learner, source = assemble(regression_setup(lava, FAMILIES["sine"], LEARNERS[method], shots), CPU, precision)
    trainer = Trainer(learner, source, Adam(lava.rate), [1 / lava.batch] * lava.batch, CPU, lava.steps)
    return advancing(trainer, [trainee(trainer, seed) for seed in range(runs)], steps)


def tasml(store, bank, weights, target, shots, steps, precision):
    """`bank` and `target` are recipes."""
    settings = PAPER.tasml
    chain = Chain(Study(PAPER, PAPER), settings, "leo_mini", shots, seed=0)
    source = chain.setup["source"].with_options(store=store)
    learner, source = assemble(chain.setup | {"source": source}, CPU, precision)
    optimiser, objective = Adam(**chain.optimiser(settings.rate)), objective_weights(settings.batch, settings.beta)
    trainer = Trainer(learner, source, optimiser, objective, CPU, settings.steps * settings.targets)
    draw = partial(draw_batches, bank, Neighbours(np.arange(len(bank)), weights), target, settings.batch)
    return advancing(trainer, [Trainee((0,), initial_params(learner, 0), draw)], steps)
