"""How far one row of a summary table is ahead of another, and how sure that is."""

from typing import NamedTuple

import numpy as np
import pandas as pd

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


def paired_gain(row: pd.Series, rival: pd.Series) -> Estimate | None:
    """The table's own gain of `row` over `rival`, if it holds one."""
    if rival["method"] == "ls_tuned" and pd.notna(row.get("tuned_gain", np.nan)):
        return Estimate(row["tuned_gain"], row["tuned_gain_ci95"])
    # A row can bear the baseline's name under other settings, and then has a gain of its own.
    is_baseline = rival["method"] == row.get("baseline") and (pd.isna(rival["gain"]) or rival["gain"] == 0)
    return Estimate(row["gain"], row["gain_ci95"]) if is_baseline and pd.notna(row["gain"]) else None


def lead(row: pd.Series, rival: pd.Series) -> Estimate:
    """Positive when `row` is better. Without a paired gain two intervals are added, which cannot understate it."""
    if gain := paired_gain(row, rival):
        return gain
    if gain := paired_gain(rival, row):
        return Estimate(0 - gain.mean, gain.ci95)  # a tie is 0, not -0
    width = row["ci95"] + rival["ci95"]
    if row.get("baseline") == rival.get("baseline"):
        width = np.fmin(width, row["gain_ci95"] + rival["gain_ci95"])
    return Estimate(metric(row["metric"]).sign * (row["mean"] - rival["mean"]), width)
