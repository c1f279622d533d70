"""How a table's columns become a network's inputs and outputs."""

from typing import NamedTuple

import numpy as np


class Column(NamedTuple):
    """A number becomes (value - mean) / spread, or 0 if the spread is 0.

    A category is stored as its place in `categories`. Those in `indicated` get an input each, which is 1 or 0.
    A gap is stored as NaN, and becomes 0. If training saw gaps, the column `is_flagged`: one more input is 1 at each.
    """

    name: str
    mean: float = 0.0
    spread: float = 1.0
    categories: list[str] | None = None
    indicated: list[int] | None = None
    is_flagged: bool = False

    @property
    def width(self) -> int:
        return (len(self.indicated) if self.indicated else 1) + self.is_flagged


def fitted(name: str, training: np.ndarray, categories: list[str] | None) -> Column:
    """What never varies in training is held at 0: no weight has learned what to do with it."""
    gaps = np.isnan(training)
    known = training[~gaps] if gaps.any() else training
    is_flagged = 0 < len(known) < len(training)
    if not len(known) or known.min() == known.max():
        return Column(name, float(known[:1].sum()), 0.0, categories, is_flagged=is_flagged)
    if categories:
        return Column(name, 0.0, 1.0, categories, np.unique(known).astype(int).tolist(), is_flagged)
    return Column(name, float(known.mean()), float(known.std()), is_flagged=is_flagged)
