"""LAVA's main result, and the comparison on a user's table."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from metarepro.config.schema import LavaGrid
from metarepro.evidence.claims import Claim, leads
from metarepro.experiments.cells import Cell, Scores
from metarepro.experiments.lava_cells import cell, error_cell, on_regression
from metarepro.experiments.regression_runs import Trained
from metarepro.experiments.study import Study
from metarepro.experiments.table_runs import table_scores
from metarepro.experiments.tuning import IGNORES_SUPPORT
from metarepro.fields import Many
from metarepro.targets.base import LAVA, LAVA_RIVALS, Target, learners_under

LAVA_TASKS = ["polynomial", "mass_spring", "double_pendulum", "multi_mass_spring", "omnipush", "air_quality"]


class Keys(LavaGrid):
    datasets: Many[str] | None = None


def table_baselines(trained: Trained) -> Iterator[Cell]:
    for name in trained.study.config.lava_tables.baselines:
        result = cell(trained, partial(table_scores, trained, name))
        result.labels["method"], result.budget = name, None
        result.steps = trained.steps if name in ("pooled_mlp", "pooled_offset") else 0
        yield result


def cells(study: Study) -> Iterator[Cell]:
    # Every method's gain is over the same baselines, whose runs are planned once.
    rivals: dict[tuple[str, int], list[Scores]] = {}
    for trained in on_regression(study):
        if trained.data.table and trained.method == IGNORES_SUPPORT:
            yield from table_baselines(trained)
            continue
        result = error_cell(trained)
        if trained.data.table:
            if (place := (trained.dataset, trained.shots)) not in rivals:
                rivals[place] = [scores for baseline in table_baselines(trained) for scores in baseline.test]
            result.gains["gain"] = ("best", rivals[place])
        elif trained.method != IGNORES_SUPPORT:
            result.gains["gain"] = (IGNORES_SUPPORT, replace(trained, method=IGNORES_SUPPORT).scored("test"))
        yield result


TARGET = Target(
    name="lava_regression",
    order=14,
    title="Test error on regression tasks",
    caption=(
        "Error on the query points of test tasks, where lower is better, and the gain on the same tasks over a "
        "baseline, where higher is better."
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
