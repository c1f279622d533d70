"""The times of LAVA's Figures 6 and 7: seconds a training step for each seed, with seeds stacked as in training.

Contenders take turns, so a machine that changes speed affects them alike. A first round, which compiles, is left out.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from metarepro.progress import Progress
from metarepro.store.scores import write_scores
from metarepro.training.hardware import use_device
from metarepro.training.loop import BLOCK
from metarepro.training.meta_training import meta_trainer, trainee
from metarepro.training.optimiser import Adam
from metarepro.training.setup import Setup

ROUNDS = 10
# Whole blocks, so that every round pays the same share of drawing tasks.
MOST_STEPS_A_ROUND = 2 * BLOCK


def run(
    out: Path,
    *,
    contenders: list[tuple[dict[str, Any], Setup]],
    rate: float,
    batch: int,
    steps: int,
    seeds: list[int],
    device: str,
) -> None:
    """A contender is its labels and its setup. `steps` is the length of its training, which decides on compiling."""
    place = use_device(device)
    each = max(1, min(MOST_STEPS_A_ROUND, steps // ROUNDS))
    total = each * (ROUNDS + 1)
    progress = Progress("timing", len(contenders) * len(seeds) * total)

    def rounds(labels: dict[str, Any], setup: Setup) -> Iterator[dict[str, Any]]:
        trainer = meta_trainer(setup, Adam(rate), batch, steps, place)
        started = 0.0
        for step, state in trainer.train([trainee(trainer, s) for s in seeds], total, range(0, total, each), progress):
            state.loss.sum().item()  # waits for the device
            seconds = (time.perf_counter() - started) / (each * len(seeds))
            yield labels | {"seed": seeds[0], "round": step // each, "metric": "seconds", "value": seconds}
            started = time.perf_counter()

    _, *measured = zip(*(rounds(*contender) for contender in contenders), strict=True)
    write_scores(out, (row for rows in measured for row in rows))
