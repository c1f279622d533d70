"""Intervals for any regression learner: its own spread, times a quantile of its errors on validation episodes."""

from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

from metarepro.data.tasks.source import TaskSource
from metarepro.data.tasks.table import TableTasks
from metarepro.learners.base import Learner
from metarepro.networks.seeding import seeded
from metarepro.randomness import stream
from metarepro.tensors import Params, Points, Tasks

LEVELS = np.linspace(0, 1, 201)
USUAL_LEVEL = 0.9
# About this many queries settle a quantile.
QUERIES = 20_000


def validation_episodes(source: TaskSource, tasks: int) -> list[np.ndarray]:
    """Recipes in groups of one length, with their queries thinned evenly."""
    if isinstance(source, TableTasks):
        groups = source.held_out(tasks, "val")
    else:
        groups = [source.sample(stream("validation"), tasks, "val")]
    shots, most = source.support_size, max(1, QUERIES // sum(map(len, groups)))

    def thinned(recipes: np.ndarray) -> np.ndarray:
        queries = recipes.shape[1] - shots
        kept = (np.arange(min(most, queries)) + 0.5) * queries / min(most, queries)
        return recipes[:, np.r_[:shots, shots + kept.astype(int)]]

    return list(map(thinned, groups))


def quantiles(ratios: np.ndarray, units: np.ndarray) -> np.ndarray:
    """At each of LEVELS, for a unit that has not been seen. Every unit weighs the same.

    A new value lies below the k-th of n others with chance k / (n + 1), so levels are raised by (n + 1) / n. A unit's
    errors are alike, so n is the number of independent errors that would make its coverage vary as much.
    """
    _, places, counts = np.unique(units, return_inverse=True, return_counts=True)
    weights = 1 / counts[places]
    usual = np.quantile(ratios, USUAL_LEVEL, weights=weights, method="inverted_cdf")
    coverage = np.bincount(places, weights * (ratios <= usual))
    alike = coverage.var(ddof=1) / (USUAL_LEVEL * (1 - USUAL_LEVEL) * len(counts)) if len(counts) > 1 else 0
    levels = (LEVELS * (1 + max(alike, 1 / len(ratios)))).clip(max=1)
    return np.asarray(np.quantile(ratios, levels, weights=weights, method="inverted_cdf"))


@torch.no_grad()
@seeded("calibration")
def factors(learner: Learner, params: Params, source: TaskSource, groups: list[np.ndarray], shots: int) -> Tensor:
    """(levels, outputs), given only the last `shots` rows of each support."""

    def ratios(tasks: Tasks) -> Tensor:
        support = Points(*(tensor[:, source.support_size - shots :] for tensor in tasks.support))
        adapted, (x, y) = learner.adapt_to_any(params, support), tasks.query
        return (learner.predict(adapted, x) - y).abs() / learner.spread(adapted, x)

    found = [source.map_recipes(ratios, recipes) for recipes in groups]
    units = np.concatenate(
        [source.units(one).repeat(values.shape[1]) for one, values in zip(groups, found, strict=True)]
    )
    by_output = np.concatenate([values.reshape(-1, source.outputs) for values in found]).T
    return torch.from_numpy(
        np.stack([quantiles(np.nan_to_num(one, nan=np.inf), units) for one in by_output], 1)
    ).float()


def calibration(learner: Learner, params: Params, source: TaskSource, tasks: int) -> Params:
    """The factors by the size of the support: a smaller one leaves more in doubt."""
    groups, shots = validation_episodes(source, tasks), source.support_size
    sizes = sorted({0, shots, *(2**power for power in range(shots.bit_length()))})
    found = {str(size): factors(learner, params, source, groups, size) for size in sizes[1:]}
    # A user's learner need not know what to do without a support.
    with suppress(Exception):
        found["0"] = factors(learner, params, source, groups, 0)
    return found


def at_level(by_level: Tensor, level: float) -> Tensor:
    return by_level[int(np.searchsorted(LEVELS, level - 1e-9))]
