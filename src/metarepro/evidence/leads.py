"""How far one row of a summary table is ahead of another, and how sure that is."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from metarepro.evidence.intervals import interval
from metarepro.evidence.metrics import metric


class Estimate(NamedTuple):
    """`ci95` is half of the 95% interval, or NaN where there is none."""

    mean: float
    ci95: float

    @property
    def low(self) -> float:
        return self.mean - self.ci95

    @property
    def high(self) -> float:
        return self.mean + self.ci95


@dataclass(frozen=True, eq=False)
class TaskScores:
    """What a table's row holds under `scores`, if they were kept. pandas would take a bare frame apart."""

    frame: pd.DataFrame


def scores_of(row: pd.Series) -> pd.DataFrame | None:
    return kept.frame if isinstance(kept := row.get("scores"), TaskScores) else None


def differences(ours: pd.DataFrame, theirs: pd.DataFrame, weights: tuple[float, float] = (1, 1)) -> pd.DataFrame:
    """The scores of one less those of the other, on the seeds and tasks that both have."""
    paired = ours.merge(theirs[["seed", "task", "value"]], on=["seed", "task"], suffixes=("", "_theirs"))
    return paired.assign(value=weights[0] * paired["value"] - weights[1] * paired.pop("value_theirs"))


def lead(row: pd.Series, rival: pd.Series) -> Estimate:
    """Positive when `row` is better. It has an interval only where both rows have their scores."""
    sign, ours, theirs = metric(row["metric"]).sign, scores_of(row), scores_of(rival)
    if ours is None or theirs is None:
        return Estimate(sign * row["mean"] - sign * rival["mean"], np.nan)
    gains = differences(ours, theirs, (sign, sign))
    return Estimate(gains["value"].mean(), interval(gains))
