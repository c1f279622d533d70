"""LAVA's Figure 5."""

from collections.abc import Iterator

from metarepro.config.schema import LavaGrid
from metarepro.experiments.cells import Cell
from metarepro.experiments.lava_cells import measured, on_sine
from metarepro.experiments.study import Study
from metarepro.fields import Count
from metarepro.runs.lava import Fits
from metarepro.targets.base import Target, drawing


class Keys(LavaGrid):
    examples: Count


def cells(study: Study) -> Iterator[Cell]:
    grid = study.config.section("lava_sine_fits")
    return (measured(trained, Fits, examples=grid.examples) for trained in on_sine(study, grid))


TARGET = Target(
    name="lava_sine_fits",
    order=12,
    title="Fits to sine tasks",
    caption="LAVA's Figure 5. What each method predicts for a sine after seeing only the black points.",
    keys=Keys,
    cells=cells,
    figure=drawing("fits"),
    typeset=False,
)
