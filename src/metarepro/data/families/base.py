"""A family of regression tasks."""

import numpy as np


class Family:
    """A generated family defines `sample`. A finite one, whose tasks recur, defines `sample_named`."""

    inputs: int
    outputs: int

    def sample(self, rng: np.random.Generator, tasks: int, points: int, split: str) -> np.ndarray:
        """(tasks, points, inputs + outputs), with each task's points in random order."""
        raise NotImplementedError

    def sample_named(
        self, rng: np.random.Generator, tasks: int, points: int, split: str
    ) -> tuple[np.ndarray, np.ndarray]:
        """Also a number for each task. Draws that share one are not independent, and count once in an interval."""
        return self.sample(rng, tasks, points, split), np.arange(tasks)
