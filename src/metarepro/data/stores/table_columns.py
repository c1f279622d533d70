"""How a table's columns become a network's inputs and outputs."""

from typing import NamedTuple

import numpy as np


class Column(NamedTuple):
    """A number becomes (value - mean) / spread, or 0 if the spread is 0.

    A category is stored as its place in `categories`. Those in `indicated` get an input each, which is 1 or 0.
    """

    name: str
    mean: float = 0.0
    spread: float = 1.0
    categories: list[str] | None = None
    indicated: list[int] | None = None

    @property
    def width(self) -> int:
        return len(self.indicated) if self.indicated else 1


def fitted(name: str, training: np.ndarray, categories: list[str] | None) -> Column:
    """What never varies in training is held at 0: no weight has learned what to do with it."""
    if training.min() == training.max():
        return Column(name, float(training[0]), 0.0, categories)
    if categories:
        return Column(name, categories=categories, indicated=np.unique(training).astype(int).tolist())
    return Column(name, float(training.mean()), float(training.std()))
