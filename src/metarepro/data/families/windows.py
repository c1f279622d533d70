"""Tasks that are windows of consecutive hours at one station. The position in the window is one more input."""

from pathlib import Path

import numpy as np

from metarepro.data.families.pool import Pool
from metarepro.errors import InputError

HOURS_FILE = "{split}-hours.npy"
HOURS_IN_A_WEEK = 168


class Windows(Pool):
    """Each split holds rows (hours with no gap in any column), by station and then by time."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.inputs += 1
        self.hours = {split: np.load(folder / HOURS_FILE.format(split=split)) for split in self.splits}
        self.starts: dict[tuple[str, int], np.ndarray] = {}

    def unbroken_starts(self, split: str, length: int) -> np.ndarray:
        if (split, length) not in self.starts:
            breaks = np.cumsum(np.diff(self.hours[split], prepend=0) != 1)
            starts = np.flatnonzero(breaks[length - 1 :] == breaks[: max(len(breaks) - length + 1, 0)])
            if not len(starts):
                raise InputError(f"The {split} period has no {length} hours in a row without a gap (shots + queries).")
            self.starts[split, length] = starts
        return self.starts[split, length]

    def sample_named(
        self, rng: np.random.Generator, tasks: int, points: int, split: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """Windows overlap, and stations share their weather, so all that start in one week count as one task."""
        starts = rng.choice(self.unbroken_starts(split, points), tasks)
        offsets = rng.permuted(np.broadcast_to(np.arange(points), (tasks, points)), axis=1)
        position = np.linspace(-1, 1, points, dtype=np.float32)[offsets, None]
        rows = np.take(self.splits[split], starts[:, None] + offsets, axis=0)
        return np.concatenate([position, rows], -1), self.hours[split][starts] // HOURS_IN_A_WEEK
