"""Simulate a pool of tasks once, since simulating a batch costs more than training on it."""

import numpy as np

from metarepro.data.families.pool import write_standardised
from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.runs.data import Simulate

POINTS = 160
# Small enough for a simulation's arrays to stay in the cache.
TASKS_PER_CHUNK = 50


def simulate(run: Simulate) -> None:
    """`tasks` train; a tenth as many validate, and a tenth as many test."""
    simulator, tasks = run.family.build(), run.tasks
    sizes = {"train": tasks, "val": -(-tasks // 10), "test": -(-tasks // 10)}
    progress = Progress("simulating", sum(sizes.values()), "task")
    splits = {}
    for split, size in sizes.items():
        splits[split] = np.empty((size, POINTS, simulator.inputs + simulator.outputs), np.float32)
        for start in range(0, size, TASKS_PER_CHUNK):
            chunk = splits[split][start : start + TASKS_PER_CHUNK]
            chunk[:] = simulator.sample(stream("pool", split, start), len(chunk), POINTS, split)
            progress.advance(len(chunk))
    write_standardised(run.folder, splits, simulator.inputs)
