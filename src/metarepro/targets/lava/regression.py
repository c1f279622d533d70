"""LAVA's main result, and the comparison on a user's table."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from metarepro.config.schema import LavaGrid
from metarepro.evidence.claims import Claim, leads
from metarepro.experiments.cells import Cell
from metarepro.experiments.lava_cells import cell, error_cell, on_regression
from metarepro.experiments.regression_runs import Trained
from metarepro.experiments.study import Study
from metarepro.experiments.table_runs import BASELINES, IGNORES_SUPPORT, baseline_scores
from metarepro.fields import Many
from metarepro.targets.base import LAVA, LAVA_RIVALS, Target, learners_under

LAVA_TASKS = ["polynomial", "mass_spring", "double_pendulum", "multi_mass_spring", "omnipush", "air_quality"]


class Keys(LavaGrid):
    datasets: Many[str] | None = None


def table_baselines(trained: Trained) -> Iterator[Cell]:
    for name in BASELINES:
        result = cell(trained, partial(baseline_scores, trained, name))
        result.labels["method"], result.budget = name, None
        result.steps = trained.steps if name in ("pooled_mlp", "pooled_offset") else 0
        yield result


def cells(study: Study) -> Iterator[Cell]:
    for trained in on_regression(study):
        if trained.data.table and trained.method == IGNORES_SUPPORT:
            yield from table_baselines(trained)
            continue
        result = error_cell(trained)
        if trained.data.table:
            result.gains["gain"] = ("best", baseline_scores(trained, "best", "test"))
        elif trained.method != IGNORES_SUPPORT:
            result.gains["gain"] = (IGNORES_SUPPORT, replace(trained, method=IGNORES_SUPPORT).scored("test"))
        yield result


TARGET = Target(
    name="lava_regression",
    order=14,
    title="Test error on regression tasks",
    caption=(
        "Error on the query points of test tasks, where lower is better, and the gain on the same tasks over a "
        "baseline, where higher is better. no_adaptation ignores the support."
    ),
    keys=Keys,
    cells=cells,
    only=learners_under("lava_regression.methods"),
    claims=[
        Claim(
            "LAVA, main result",
            "LAVA has a lower error than the paper's other methods on further regression tasks.",
            partial(leads, subject=LAVA, rivals=LAVA_RIVALS),
            {"dataset": LAVA_TASKS},
        ),
    ],
)
