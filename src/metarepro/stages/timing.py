"""LAVA's Figures 6 and 7: seconds for one training step, and the error that it buys.

Each seed trains alone, so that its time is a measurement of its own. The first step, which compiles, is left out.
"""

import time
from pathlib import Path

from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.store.scores import write_scores
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import use_device
from metarepro.training.meta_training import meta_trainer, trainee
from metarepro.training.optimiser import Adam
from metarepro.training.setup import Setup, assemble


def run(
    out: Path,
    *,
    setups: list[tuple[str, Setup]],
    rate: float,
    batch: int,
    steps: int,
    seeds: int,
    tasks: int,
    device: str,
) -> None:
    place = use_device(device)
    progress = Progress("timing", len(setups) * seeds * steps)
    rows = []
    for method, setup in setups:
        trainer = meta_trainer(setup, Adam(rate), batch, steps, place)
        learner, source = assemble(setup, place)
        recipes = source.sample(stream("test"), tasks, "test")
        for seed in range(seeds):
            clock = []
            for _, state in trainer.train([trainee(trainer, seed)], steps, {1}, progress):
                state.loss.item()  # waits for the device
                clock.append(time.perf_counter())
            params = {name: value[0] for name, value in state.params.items()}
            error = task_scores(learner, params, source, recipes, place).mean()
            labels = {"seed": seed, "method": method, "inner_steps": setup["learner"].options["inner_steps"]}
            rows.append(labels | {"metric": "seconds", "value": (clock[1] - clock[0]) / (steps - 1)})
            rows.append(labels | {"metric": "mse", "value": error})
    write_scores(out, rows)
