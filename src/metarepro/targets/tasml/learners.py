"""TASML around other learners than its own."""

from collections.abc import Iterator

from metarepro.config.schema import TasmlGrid
from metarepro.experiments.cells import Cell
from metarepro.experiments.study import Study
from metarepro.experiments.tasml_cells import around, with_learners
from metarepro.fields import Count, Many, Positive, Some
from metarepro.targets.base import Target


class Keys(TasmlGrid):
    learners: Many[str]
    regression_learners: Many[str]
    regression_shots: Some[Count]
    regression_penalty: Positive


def cells(study: Study) -> Iterator[Cell]:
    for chain, learners in with_learners(study):
        yield from around(chain, learners)


TARGET = Target(
    name="tasml_learners",
    order=9,
    title="TASML around other learners",
    caption="Not in the paper. Each learner alone and with TASML around it, on the same test tasks.",
    keys=Keys,
    cells=cells,
)
