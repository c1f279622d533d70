"""Tasks of four shapes on x in [−5, 5], equally likely: a sine, a line, a parabola and a smooth step.

No single start suits all four, which is the case that conditional meta-learning is meant for.
"""

import numpy as np

from metarepro.data.families.base import Family


class Mixture(Family):
    inputs = outputs = 1

    def sample(self, rng: np.random.Generator, tasks: int, points: int, split: str) -> np.ndarray:
        size, shift = 2 * rng.random((2, tasks, 1), dtype=np.float32) - 1
        x = 10 * rng.random((tasks, points), dtype=np.float32) - 5
        shapes = [
            5 * size * np.sin(x + np.pi * shift),
            size * x + 3 * shift,
            0.2 * size * (x - 2 * shift) ** 2,
            4 * size * np.tanh(x - 3 * shift),
        ]
        return np.stack([x, np.stack(shapes)[rng.integers(len(shapes), size=tasks), np.arange(tasks)]], -1)
