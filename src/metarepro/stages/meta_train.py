"""Meta-train a learner, with its seeds and trials stacked: LAVA's experiments, and TASML's pretraining."""

import json
import math
from collections.abc import Sequence
from itertools import product

import torch

from metarepro.evidence.metrics import metric
from metarepro.progress import Progress, log
from metarepro.randomness import stream
from metarepro.runs.setup import Trial
from metarepro.runs.training import Training
from metarepro.store.scores import CURVES_FILE, TRIALS_FILE, write_scores
from metarepro.training.checkpoints import Checkpoint
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import use_device
from metarepro.training.keeping import Keeper
from metarepro.training.meta_training import meta_trainer, trainee, with_trial
from metarepro.training.optimiser import Adam
from metarepro.training.setup import VALIDATION_FILE, assemble, save_params

POINTS_A_CURVE = 20


def meta_train(run: Training) -> None:
    """Keeps each seed's last parameters or, with `validation`, its best ones.

    A seed whose loss was ever not finite, in every trial, is saved as NaN, which every score then shows.
    """
    place, out, seeds, steps, validation = use_device(run.device), run.folder, run.covers, run.steps, run.validation
    trials: Sequence[Trial | None] = run.trials or (None,)
    learner, source = assemble(run.setup, place)
    learners = [with_trial(learner, trial) for trial in trials]
    trainer = meta_trainer(run.setup, Adam(**run.optimiser), run.batch, steps, place)
    trainer.compile = run.compile
    sign, stacked = metric(source.metric).sign, list(product(seeds, range(len(trials))))
    runs = [trainee(trainer, seed, trials[trial]) for seed, trial in stacked]
    pauses = range(0, steps, validation["every"] if validation else max(1, steps // POINTS_A_CURVE))
    held_out = source.sample(stream("validation"), validation["tasks"], "val") if validation else None
    progress = Progress(f"{steps} steps × {len(runs)} runs", steps * len(runs))
    with Checkpoint(out) as checkpoint:
        keeper = Keeper(checkpoint.content, len(trials), validation.get("patience") if validation else None)
        curves = checkpoint.content.setdefault("curves", [])
        for step, state in trainer.train(runs, steps, pauses, progress, checkpoint):
            going = [seed for seed in seeds if not keeper.has_stopped(seed)]
            for index, (seed, trial) in enumerate(stacked):
                if seed not in going:
                    continue
                params, score = {name: value[index].clone() for name, value in state.params.items()}, None
                if state.diverged[index]:
                    log.warning("seed %d, trial %d has diverged by step %d", seed, trial, step)
                    params = {name: value * torch.nan for name, value in params.items()}
                elif held_out is not None:
                    score = float(task_scores(learners[trial], params, source, held_out, place).mean())
                    log.info("seed %d, trial %d, step %d: validation %s %.4g", seed, trial, step, source.metric, score)
                    progress.score = f"validation {source.metric} {score:.4g}"
                keeper.offer(
                    seed, trial, math.inf if score is None else -sign * score, params, bool(state.diverged[index])
                )
                loss = float(state.loss[index])
                curves.append({"seed": seed, "trial": trial, "step": step, "loss": loss, "validation": score})
            if all(map(keeper.has_stopped, seeds)):
                log.info("stopped at step %d, since validation no longer improves", step)
                break
    best = {seed: keeper.best(seed) for seed in seeds}
    for seed, (_, _, params) in best.items():
        save_params(out, seed, params)
    write_scores(out, curves, CURVES_FILE)
    if validation:
        (out / VALIDATION_FILE).write_text(json.dumps({seed: -sign * error for seed, (_, error, _) in best.items()}))
    if run.trials:
        (out / TRIALS_FILE).write_text(json.dumps({seed: trial for seed, (trial, _, _) in best.items()}))
