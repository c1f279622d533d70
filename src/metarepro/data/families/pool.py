"""A finite set of tasks on disk: one array (tasks, points, inputs + outputs) for each split."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from metarepro.data.families.base import Family
from metarepro.data.stores.labelled import SPLITS
from metarepro.errors import InputError
from metarepro.randomness import distinct

SCALING_FILE = "scaling.json"


def write_standardised(folder: Path, splits: Mapping[str, np.ndarray], inputs: int) -> None:
    """Scales every column by its mean and spread in the training split alone."""
    train = splits["train"].reshape(-1, splits["train"].shape[-1])
    mean, spread = train.mean(0, dtype=np.float64), train.std(0, dtype=np.float64)
    spread[spread == 0] = 1
    (folder / SCALING_FILE).write_text(json.dumps({"inputs": inputs, "mean": list(mean), "spread": list(spread)}))
    for split, values in splits.items():
        scaled = (values - mean.astype(values.dtype)) / spread.astype(values.dtype)
        np.save(folder / f"{split}.npy", np.ascontiguousarray(scaled, np.float32))


class Pool(Family):
    def __init__(self, folder: Path) -> None:
        scaling = json.loads((folder / SCALING_FILE).read_text())
        self.inputs, self.outputs = scaling["inputs"], len(scaling["mean"]) - scaling["inputs"]
        self.scaling = list(zip(scaling["mean"], scaling["spread"], strict=True))
        self.splits = {split: np.load(folder / f"{split}.npy", mmap_mode="r") for split in SPLITS}

    def sample_named(
        self, rng: np.random.Generator, tasks: int, points: int, split: str
    ) -> tuple[np.ndarray, np.ndarray]:
        count, available, columns = self.splits[split].shape
        if points > available:
            raise InputError(f"These tasks have {available} points each, and shots + queries is {points}.")
        chosen = rng.integers(count, size=tasks)
        rows = chosen[:, None] * available + distinct(rng, np.full(tasks, available), points)
        return np.take(self.splits[split].reshape(-1, columns), rows, axis=0), chosen
