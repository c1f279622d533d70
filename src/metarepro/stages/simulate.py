"""Simulate a pool of tasks once, since simulating a batch costs more than training on it."""

from pathlib import Path

import numpy as np

from metarepro.component import Component
from metarepro.data.families.pool import write_standardised
from metarepro.progress import Progress
from metarepro.randomness import stream

POINTS = 160
# Small enough for a simulation's arrays to stay in the cache.
TASKS_PER_CHUNK = 50


def run(out: Path, *, family: Component, tasks: int) -> None:
    """`tasks` train; a tenth as many validate, and a tenth as many test."""
    simulator = family.build()
    sizes = {"train": tasks, "val": -(-tasks // 10), "test": -(-tasks // 10)}
    progress = Progress("simulating", sum(sizes.values()), "task")
    splits = {}
    for split, size in sizes.items():
        splits[split] = np.empty((size, POINTS, simulator.inputs + simulator.outputs), np.float32)
        for start in range(0, size, TASKS_PER_CHUNK):
            chunk = splits[split][start : start + TASKS_PER_CHUNK]
            chunk[:] = simulator.sample(stream("pool", split, start), len(chunk), POINTS, split)
            progress.advance(len(chunk))
    write_standardised(out, splits, simulator.inputs)
