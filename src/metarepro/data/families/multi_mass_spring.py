"""Four unit masses in the plane, each pair joined by a spring of length 1 and stiffness in [0.5, 2]:
their positions and velocities to the change in both after STEPS steps.
"""

from itertools import combinations

import numpy as np

from metarepro.data.families.base import Family

PARTICLES, TIME_STEP, STEPS = 4, 0.01, 50
PAIRS = list(combinations(range(PARTICLES), 2))
# Particles start near these, with every spring stretched, so that its stiffness shows. If they start anywhere, a small
# network cannot fit even what all tasks share, and no method gains from the support.
CORNERS, SCATTER = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]], np.float32), 0.5


def forces(positions: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """positions (particles, 2, ...) and stiffness (pairs, ...), by LAVA's equations 25 and 26."""
    total = np.zeros_like(positions)
    for (i, j), constant in zip(PAIRS, stiffness, strict=True):
        offset = positions[i] - positions[j]
        force = constant * (1 / np.sqrt(offset[0] ** 2 + offset[1] ** 2 + 1e-12) - 1) * offset
        total[i] += force
        total[j] -= force
    return total


def advanced(positions: np.ndarray, velocities: np.ndarray, stiffness: np.ndarray) -> np.ndarray:
    """Equations 23 and 24, the semi-implicit Euler method."""
    for _ in range(STEPS):
        velocities = velocities + TIME_STEP * forces(positions, stiffness)
        positions = positions + TIME_STEP * velocities
    return np.stack([positions, velocities])


class MultiMassSpring(Family):
    inputs = outputs = 4 * PARTICLES

    def sample(self, rng: np.random.Generator, tasks: int, points: int, split: str) -> np.ndarray:
        stiffness = rng.uniform(0.5, 2, (len(PAIRS), tasks, 1)).astype(np.float32)
        state = rng.uniform(-1, 1, (2, PARTICLES, 2, tasks, points)).astype(np.float32)
        state[0] = CORNERS[..., None, None] + SCATTER * state[0]
        change = advanced(state[0], state[1], stiffness) - state
        return np.moveaxis(np.concatenate([state, change]).reshape(-1, tasks, points), 0, -1)
