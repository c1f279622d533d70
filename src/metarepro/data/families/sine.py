"""y = A sin(x + φ), with A in [0.1, 5], φ in [−π, π] and x in [−5, 5]."""

import numpy as np

from metarepro.data.families.base import Family


class Sine(Family):
    inputs = outputs = 1

    def sample(self, rng: np.random.Generator, tasks: int, points: int, split: str) -> np.ndarray:
        amplitude, phase = rng.uniform([0.1, -np.pi], [5, np.pi], (tasks, 1, 2)).astype(np.float32).T
        x = 10 * rng.random((tasks, points), dtype=np.float32) - 5
        return np.stack([x, amplitude.T * np.sin(x + phase.T)], -1)
