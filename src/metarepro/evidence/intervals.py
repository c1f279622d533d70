"""How far a mean may be from the truth, over the data and the seeds that could have been drawn.

Scores are a frame with one row for each `seed` and `task`, and its `value`. An episode of classes has them as text in
`classes`, such as "0 3 4". Scores that are over no tasks have NO_TASK.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

NO_TASK = -1


class Variance(NamedTuple):
    """Of a mean, with its degrees of freedom. NaN if it cannot be estimated."""

    value: float
    freedom: float


UNKNOWN = Variance(np.nan, np.nan)


def of_independent(values: pd.Series) -> Variance:
    return Variance(np.var(values.to_numpy(), ddof=1) / len(values), len(values) - 1) if len(values) > 1 else UNKNOWN


def over_classes(values: np.ndarray, classes: np.ndarray) -> Variance:
    """The jackknife that leaves out one class, and so every episode with it. `classes` is (episodes, ways)."""
    _, places, counts = np.unique(classes.ravel(), return_inverse=True, return_counts=True)
    if counts.max() == len(values):
        return UNKNOWN
    without = (values.sum() - np.bincount(places, values.repeat(classes.shape[1]))) / (len(values) - counts)
    return Variance((len(counts) - 1) * without.var(), min(len(counts), len(values)) - 1)


def half_width(*parts: Variance) -> float:
    """Student's 95%, for a sum of variances. Satterthwaite's degrees of freedom keep a few noisy seeds from counting
    as many classes.
    """
    total = sum(part.value for part in parts)
    if not total > 0:
        return float(total if parts else np.nan)
    freedom = 1 / sum((part.value / total) ** 2 / part.freedom for part in parts)
    return float(stdtrit(min(freedom, max(part.freedom for part in parts)), 0.975) * total**0.5)


def has_classes(scores: pd.DataFrame) -> bool:
    return "classes" in scores and bool(scores["classes"].notna().all())


def interval(scores: pd.DataFrame) -> float:
    """Half the 95% interval of the mean, over the test classes or tasks, and over the seeds if there are several."""
    if scores.empty:
        return np.nan
    parts = []
    if has_classes(scores):
        classes = np.array(" ".join(scores["classes"]).split(), int).reshape(len(scores), -1)
        parts.append(over_classes(scores["value"].to_numpy(float), classes))
    elif (scores["task"] != NO_TASK).all():
        parts.append(of_independent(scores.groupby("task")["value"].mean()))
    if scores["seed"].nunique() > 1:
        parts.append(of_independent(scores.groupby("seed")["value"].mean()))
    return half_width(*parts)


def episode_interval(scores: pd.DataFrame) -> float:
    """The field's usual one. It takes episodes for independent, and so says nothing about other classes."""
    return half_width(of_independent(scores["value"])) if has_classes(scores) else np.nan
