"""metarepro's own loop, on the settings that the paper preset gives it, in the form that the peers have."""

from dataclasses import replace
from functools import partial

import numpy as np
from torch.utils.flop_counter import FlopCounterMode

from metarepro.config.loading import read_preset
from metarepro.experiments.image_runs import TrainedOnImages
from metarepro.experiments.regression_runs import regression_setup
from metarepro.experiments.study import Study
from metarepro.experiments.tasml_runs import Chain
from metarepro.locations import PRESETS
from metarepro.progress import Progress
from metarepro.registry import FAMILIES, LEARNERS
from metarepro.runs.tasml import TARGETS_AT_ONCE
from metarepro.targets.catalogue import load_config
from metarepro.tasml.objective import Neighbours, draw_batches, objective_weights
from metarepro.training.loop import Trainee, Trainer
from metarepro.training.meta_training import trainee
from metarepro.training.optimiser import Adam
from metarepro.training.setup import assemble, initial_params

PAPER = load_config(read_preset("paper", PRESETS), PRESETS)
FOREVER = 10**9


def advancing(trainer, runs, steps):
    """Each call carries on with the same runs, as the peers' do."""
    pauses = trainer.train(runs, FOREVER, range(steps, FOREVER, steps), Progress("timing", 10 * FOREVER))

    def advance():
        return next(pauses)[1].loss.mean().item()

    def operations():
        """In the products and convolutions of one run's step."""
        eager = replace(trainer, planned_steps=0, steppers={}).train(runs[:1], 2, [1], Progress("counting", 2))
        next(eager)
        with FlopCounterMode(display=False) as counter:
            next(eager)
        return counter.get_total_flops()

    advance.operations = operations
    return advance


def sine_setup(size):
    lava = PAPER.lava.model_copy(update={"context": size.context, "width": size.width})
    return regression_setup(lava, FAMILIES["sine"], LEARNERS[size.method], size.shots)


def sine(size, steps, device, precision):
    lava = PAPER.lava
    learner, source = assemble(sine_setup(size), device, precision)
    trainer = Trainer(learner, source, Adam(lava.rate), [1 / lava.batch] * lava.batch, device, lava.steps)
    return advancing(trainer, [trainee(trainer, seed) for seed in range(size.seeds)], steps)


def tasml_setup(store, ways, shots, learner=None):
    settings = PAPER.tasml.model_copy(update={"ways": ways})
    chain = Chain(Study(PAPER), settings, "leo_mini", shots, seed=0, learner=learner)
    return chain.setup | {"source": chain.setup["source"].with_options(store=store)}, chain.optimiser(settings.rate)


def targets_at_once(device):
    return TARGETS_AT_ONCE if device.type == "cuda" else 1


def tasml(setup, optimiser, bank, weights, support, steps, device, precision):
    """`bank` and `support` are recipes."""
    settings, stack = PAPER.tasml, targets_at_once(device)
    learner, source = assemble(setup, device, precision)
    objective, planned = objective_weights(settings.batch, settings.beta), settings.steps * settings.targets // stack
    trainer = Trainer(learner, source, Adam(**optimiser), objective, device, planned)
    draw = partial(draw_batches, bank, Neighbours(np.arange(len(bank)), weights), support, settings.batch)
    return advancing(trainer, [Trainee((n,), initial_params(learner, 0), draw) for n in range(stack)], steps)


def images_setup(size, store):
    setup = TrainedOnImages(Study(PAPER), "mini_imagenet", size.method, size.shots).setup
    return setup | {
        "source": setup["source"].with_options(store=store, queries=size.queries),
        "learner": setup["learner"].with_options(inner_steps=size.inner_steps, inner_rate=size.inner_rate),
    }


def images(size, store, steps, device, precision, planned_steps=PAPER.lava_images.steps):
    grid = PAPER.lava_images
    learner, source = assemble(images_setup(size, store), device, precision)
    trainer = Trainer(learner, source, Adam(grid.rate), [1 / grid.batch] * grid.batch, device, planned_steps)
    return advancing(trainer, [trainee(trainer, 0)], steps)
