"""A double pendulum with masses in [0.5, 1.5] and gravity in [5, 15]: its state to its tip HORIZON later.

A state is (α₁, α₂, p₁, p₂) on the first axis, with angles from the downward vertical.
"""

import numpy as np

from metarepro.data.families.base import Family

LENGTH, HORIZON, STEPS = 2.0, 0.5, 20


def derivative(state: np.ndarray, m1: np.ndarray, m2: np.ndarray, gravity: np.ndarray) -> np.ndarray:
    """LAVA's equations 15 to 20, with the factor sin(2(α₁ − α₂)) that equation 20 lacks."""
    a1, a2, p1, p2 = state
    sin, cos = np.sin(a1 - a2), np.cos(a1 - a2)
    inertia = LENGTH**2 * (m1 + m2 * sin**2)
    first = p1 * p2 * sin / inertia
    second = (m2 * p1**2 - 2 * m2 * p1 * p2 * cos + (m1 + m2) * p2**2) * LENGTH**2 * sin * cos / inertia**2
    return np.stack(
        [
            (p1 - p2 * cos) / inertia,
            ((m1 + m2) * p2 - m2 * p1 * cos) / (m2 * inertia),
            -(m1 + m2) * gravity * LENGTH * np.sin(a1) - first + second,
            -m2 * gravity * LENGTH * np.sin(a2) + first - second,
        ]
    )


def advanced(state: np.ndarray, *physics: np.ndarray) -> np.ndarray:
    """The state HORIZON later, by the classical Runge-Kutta method."""
    step = HORIZON / STEPS
    for _ in range(STEPS):
        k1 = derivative(state, *physics)
        k2 = derivative(state + step / 2 * k1, *physics)
        k3 = derivative(state + step / 2 * k2, *physics)
        state = state + step / 6 * (k1 + 2 * k2 + 2 * k3 + derivative(state + step * k3, *physics))
    return state


class DoublePendulum(Family):
    inputs, outputs = 4, 2

    def sample(self, rng: np.random.Generator, tasks: int, points: int, split: str) -> np.ndarray:
        physics = rng.uniform([0.5, 0.5, 5], [1.5, 1.5, 15], (1, tasks, 3)).T.astype(np.float32)
        limits = np.array([np.pi / 2, np.pi / 2, 1, 1])
        state = rng.uniform(-limits, limits, (points, tasks, 4)).T.astype(np.float32, order="C")
        angles = advanced(state, *physics)[:2]
        return np.stack([*state, LENGTH * np.sin(angles).sum(0), -LENGTH * np.cos(angles).sum(0)], -1)
