"""Polynomials of one degree, with coefficients and x in [−1, 1]."""

from dataclasses import dataclass

import numpy as np

from metarepro.data.families.base import Family


@dataclass
class Polynomial(Family):
    degree: int

    inputs = outputs = 1

    def sample(self, rng: np.random.Generator, tasks: int, points: int, split: str) -> np.ndarray:
        coefficients = 2 * rng.random((self.degree + 1, tasks, 1), dtype=np.float32) - 1
        x = 2 * rng.random((tasks, points), dtype=np.float32) - 1
        return np.stack([x, np.polynomial.polynomial.polyval(x, coefficients, tensor=False)], -1)
