"""Meta-train a learner, with its seeds stacked: LAVA's experiments, and TASML's pretraining."""

import json
import math

import torch

from metarepro.evidence.metrics import metric
from metarepro.progress import Progress, log
from metarepro.randomness import stream
from metarepro.runs.training import Training
from metarepro.training.checkpoints import Checkpoint
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import use_device
from metarepro.training.meta_training import meta_trainer, trainee
from metarepro.training.optimiser import Adam
from metarepro.training.setup import VALIDATION_FILE, assemble, save_params


def meta_train(run: Training) -> None:
    """Keeps each seed's last parameters or, with `validation` (`every`, `tasks`), its best ones.

    A seed whose loss was ever not finite is saved as NaN, which every score then shows.
    """
    place, out, seeds = use_device(run.device), run.folder, run.covers
    setup, steps, validation = run.setup, run.steps, run.validation
    learner, source = assemble(setup, place)
    trainer = meta_trainer(setup, Adam(**run.optimiser), run.batch, steps, place)
    sign = metric(source.metric).sign
    runs = [trainee(trainer, seed) for seed in seeds]
    pauses = range(0, steps, validation["every"]) if validation else ()
    held_out = source.sample(stream("validation"), validation["tasks"], "val") if validation else None
    progress = Progress(f"{steps} steps × {len(seeds)} seeds", steps * len(seeds))
    with Checkpoint(out) as checkpoint:
        # For each seed, its validation error and parameters.
        kept = checkpoint.content.setdefault("kept", {})
        for step, state in trainer.train(runs, steps, pauses, progress, checkpoint):
            for index, seed in enumerate(seeds):
                params, error = {name: value[index].clone() for name, value in state.params.items()}, math.inf
                if state.diverged[index]:
                    log.warning("seed %d has diverged by step %d", seed, step)
                    params = {name: value * torch.nan for name, value in params.items()}
                elif held_out is not None:
                    score = float(task_scores(learner, params, source, held_out, place).mean())
                    log.info("seed %d, step %d: validation %s %.4g", seed, step, source.metric, score)
                    error = -sign * score
                    if seed in kept and kept[seed][0] < math.inf and not error < kept[seed][0]:
                        continue
                kept[seed] = error, params
    for seed, (_, params) in kept.items():
        save_params(out, seed, params)
    if validation:
        (out / VALIDATION_FILE).write_text(json.dumps({seed: -sign * error for seed, (error, _) in kept.items()}))
