"""LAVA's Figure 4."""

from collections.abc import Iterator
from functools import partial

from metarepro.config.schema import LavaGrid
from metarepro.evidence.claims import Claim, leads
from metarepro.experiments.cells import Cell
from metarepro.experiments.lava_cells import measured, on_sine
from metarepro.experiments.study import Study
from metarepro.fields import Count, Positive, Some
from metarepro.runs.lava import LabelNoise
from metarepro.targets.base import CAVIA, LAVA, Target, drawing

HYPERNETWORK = {"method": "hypernetwork"}
ADDED_BY_NOISE = {"metric": "mse_increase", "support": max}


class Keys(LavaGrid):
    support: Some[Count]
    deviation: Positive
    tasks: Count


def cells(study: Study) -> Iterator[Cell]:
    grid = study.config.section("lava_noise")
    for trained in on_sine(study, grid):
        yield measured(trained, LabelNoise, support=grid.support, deviation=grid.deviation, tasks=grid.tasks)


TARGET = Target(
    name="lava_noise",
    order=11,
    title="The cost of noisy support labels",
    caption=(
        "LAVA's Figure 4. Zero-mean noise is added to the support's labels at test time. If adaptation is unbiased, "
        "the error that the noise adds falls towards zero as the support grows."
    ),
    keys=Keys,
    cells=cells,
    figure=drawing(
        "by_metric", metrics=["mse_increase", "mse", "mse_noisy"], x="support", log="xy", split_by=["dataset", "shots"]
    ),
    typeset=False,
    claims=[
        Claim(
            "LAVA, Figure 4",
            "With a large support, label noise harms a gradient step less than a hypernetwork.",
            partial(leads, subject=CAVIA, rivals=HYPERNETWORK),
            ADDED_BY_NOISE,
        ),
        Claim(
            "LAVA, Figure 4",
            "With a large support, label noise harms LAVA less than a hypernetwork.",
            partial(leads, subject=LAVA, rivals=HYPERNETWORK),
            ADDED_BY_NOISE,
        ),
    ],
)
