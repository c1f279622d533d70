"""The problems that ours and the peers are timed on. Defaults are the papers' settings."""

from typing import NamedTuple

import numpy as np


class Sine(NamedTuple):
    method: str
    shots: int = 10
    context: int = 2
    width: int = 64
    seeds: int = 5


class Target(NamedTuple):
    """One TASML target. bank (tasks, ways, shots + queries) and support (ways, shots) hold rows of `embeddings`."""

    embeddings: np.ndarray
    bank: np.ndarray
    weights: np.ndarray
    support: np.ndarray


class Images(NamedTuple):
    method: str
    side: int
    inner_steps: int
    inner_rate: float
    shots: int = 1
    queries: int = 15
