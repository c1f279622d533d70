"""The times of LAVA's Figures 6 and 7: seconds a training step for each seed, with seeds stacked as in training.

Contenders take turns, so a machine that changes speed affects them alike. A first round, which compiles, is left out.
"""

import time
from collections.abc import Iterator
from typing import Any

from metarepro.progress import Progress
from metarepro.runs.lava import TIMED_ROUNDS, TimeSteps
from metarepro.store.scores import write_scores
from metarepro.training.hardware import use_device
from metarepro.training.meta_training import meta_trainer, trainee
from metarepro.training.optimiser import Adam
from metarepro.training.setup import Setup


def time_steps(run: TimeSteps) -> None:
    place, seeds, each = use_device(run.timed_on), run.seeds, run.steps_a_round
    total = each * (TIMED_ROUNDS + 1)
    progress = Progress("timing", len(run.contenders) * len(seeds) * total)

    def rounds(labels: dict[str, Any], setup: Setup) -> Iterator[dict[str, Any]]:
        trainer = meta_trainer(setup, Adam(run.rate), run.batch, run.steps, place)
        started = 0.0
        for step, state in trainer.train([trainee(trainer, s) for s in seeds], total, range(0, total, each), progress):
            state.loss.sum().item()  # waits for the device
            seconds = (time.perf_counter() - started) / (each * len(seeds))
            yield labels | {"seed": seeds[0], "round": step // each, "metric": "seconds", "value": seconds}
            started = time.perf_counter()

    _, *measured = zip(*(rounds(*contender) for contender in run.contenders), strict=True)
    write_scores(run.folder, (row for rows in measured for row in rows))
