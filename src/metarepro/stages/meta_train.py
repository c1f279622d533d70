"""Meta-train a learner, with its seeds stacked: LAVA's experiments, and TASML's pretraining."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from metarepro.progress import Progress, log
from metarepro.randomness import stream
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import use_device
from metarepro.training.meta_training import meta_trainer, trainee
from metarepro.training.optimiser import Adam
from metarepro.training.setup import Setup, assemble, save_params


def run(
    out: Path,
    *,
    setup: Setup,
    optimiser: dict[str, Any],
    batch: int,
    steps: int,
    seeds: list[int],
    validation: dict[str, int] | None,
    device: str,
) -> None:
    """Keeps each seed's last parameters or, with `validation` (`every`, `tasks`), its best ones.

    A seed whose loss was ever not finite is saved as NaN, which every score then shows.
    """
    place = use_device(device)
    learner, source = assemble(setup, place)
    trainer = meta_trainer(setup, Adam(**optimiser), batch, steps, place)
    runs = [trainee(trainer, seed) for seed in seeds]
    pauses = range(0, steps, validation["every"]) if validation else ()
    held_out = source.sample(stream("validation"), validation["tasks"], "val") if validation else None
    least_errors = dict.fromkeys(seeds, np.inf)
    for step, state in trainer.train(
        runs, steps, pauses, Progress(f"{steps} steps × {len(seeds)} seeds", steps * len(seeds))
    ):
        for index, seed in enumerate(seeds):
            params = {name: value[index] for name, value in state.params.items()}
            if state.diverged[index]:
                log.warning("seed %d has diverged by step %d", seed, step)
                params = {name: value * torch.nan for name, value in params.items()}
            elif held_out is not None:
                score = float(task_scores(learner, params, source, held_out, place).mean())
                log.info("seed %d, step %d: validation %s %.4g", seed, step, source.metric, score)
                error = -score if source.metric == "accuracy" else score
                if least_errors[seed] < np.inf and not error < least_errors[seed]:
                    continue
                least_errors[seed] = error
            save_params(out, seed, params)
