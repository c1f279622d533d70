"""LAVA's A.2 and A.3."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from pydantic import Field

from metarepro.config.schema import LavaGrid
from metarepro.evidence.claims import Claim, leads, stays_below
from metarepro.experiments.cells import Cell
from metarepro.experiments.lava_cells import measured, on_sine
from metarepro.experiments.study import Study
from metarepro.fields import Count
from metarepro.runs.lava import Variance
from metarepro.targets.base import CAVIA, LAVA, Target, drawing


class Keys(LavaGrid):
    tasks: Annotated[Count, Field(ge=2)]
    resamples: Annotated[Count, Field(ge=2)]


def cells(study: Study) -> Iterator[Cell]:
    grid = study.config.section("lava_variance")
    return (measured(one, Variance, tasks=grid.tasks, resamples=grid.resamples) for one in on_sine(study, grid))


TARGET = Target(
    name="lava_variance",
    order=13,
    title="Variance and bias of adaptation over resampled supports",
    caption=(
        "LAVA's A.2 and A.3. One task's support is drawn many times. The variance and squared bias of the adapted "
        "parameters are relative to their variance between tasks."
    ),
    keys=Keys,
    cells=cells,
    figure=drawing(
        "by_metric",
        metrics=["variance", "squared_bias", "prediction_variance"],
        x="shots",
        log="xy",
        split_by=["dataset"],
    ),
    typeset=False,
    claims=[
        Claim(
            "LAVA, A.2",
            "A plain gradient step is unbiased.",
            partial(stays_below, subject=CAVIA, high=1e-6),
            {"metric": "squared_bias"},
        ),
        Claim(
            "LAVA, A.3",
            "LAVA's adapted parameters vary less with the support than a gradient step's.",
            partial(leads, subject=LAVA, rivals=CAVIA),
            {"metric": "variance"},
        ),
    ],
)
