"""m y″ + b y′ + k y = 1 from rest, with m, b and k in [0.5, 2]: a time t in [0, 10] to y(t)."""

import numpy as np

from metarepro.data.families.base import Family


def displacement(t: np.ndarray, mass: np.ndarray, damping: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """An imaginary frequency is the overdamped case, and sinc carries the formula through critical damping."""
    decay = damping / (2 * mass)
    phase = np.emath.sqrt(stiffness / mass - decay**2) * t
    return (1 - np.exp(-decay * t) * (np.cos(phase) + decay * t * np.sinc(phase / np.pi)).real) / stiffness


class MassSpring(Family):
    inputs = outputs = 1

    def sample(self, rng: np.random.Generator, tasks: int, points: int, split: str) -> np.ndarray:
        t = rng.uniform(0, 10, (tasks, points))
        return np.stack([t, displacement(t, *rng.uniform(0.5, 2, (3, tasks, 1)))], -1)
