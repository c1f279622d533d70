"""LAVA's Figures 6 and 7: seconds for one training step, and the error that it buys.

Each seed trains alone, so that its time is a measurement of its own. The first step, which compiles, is left out.
"""

import time
from pathlib import Path

from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.store.scores import write_scores
from metarepro.training.checkpoints import Checkpoint
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import use_device
from metarepro.training.meta_training import meta_trainer, trainee
from metarepro.training.optimiser import Adam
from metarepro.training.setup import Setup, assemble

# Steps between looks for a SIGTERM.
PAUSE = 1000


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
    with Checkpoint(out) as checkpoint:
        # A measurement that was interrupted is taken again from its start.
        measured = checkpoint.content.setdefault("measured", {})
        progress.skip(len(measured) * steps)
        for index, (method, setup) in enumerate(setups):
            trainer = meta_trainer(setup, Adam(rate), batch, steps, place)
            learner, source = assemble(setup, place)
            recipes = source.sample(stream("test"), tasks, "test")
            for seed in (seed for seed in range(seeds) if (index, seed) not in measured):
                clock = []
                for step, state in trainer.train([trainee(trainer, seed)], steps, range(1, steps, PAUSE), progress):
                    if step in (1, steps):
                        state.loss.item()  # waits for the device
                        clock.append(time.perf_counter())
                    if checkpoint.is_terminated:
                        checkpoint.reached()
                params = {name: value[0] for name, value in state.params.items()}
                error = float(task_scores(learner, params, source, recipes, place).mean())
                labels = {"seed": seed, "method": method, "inner_steps": setup["learner"].options["inner_steps"]}
                measured[index, seed] = [
                    labels | {"metric": "seconds", "value": (clock[1] - clock[0]) / (steps - 1)},
                    labels | {"metric": "mse", "value": error},
                ]
                checkpoint.reached()
    write_scores(out, (row for rows in measured.values() for row in rows))
