"""Draw TASML's bank of training tasks, and its validation and test targets, as recipes."""

from pathlib import Path

import numpy as np

from metarepro.component import Component
from metarepro.randomness import stream
from metarepro.training.hardware import use_device


def run(out: Path, *, source: Component, size: int, targets: dict[str, int], seed: int) -> None:
    tasks = source.build(device=use_device("cpu"), precision=None)
    np.save(out / "train.npy", tasks.sample(stream(seed, "bank"), size, "train"))
    for split, count in targets.items():
        # A stream for each, so that asking for more targets keeps the first ones.
        recipes = [tasks.sample(stream(seed, split, index), 1, split) for index in range(count)]
        np.save(out / f"{split}.npy", np.concatenate(recipes))
