"""TASML's Theorem A.1."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from pydantic import Field

from metarepro.evidence.claims import Claim, falls_as_fast
from metarepro.experiments.cells import Cell, Scores
from metarepro.experiments.study import Study
from metarepro.fields import Count, Section, Some
from metarepro.runs.tasml import ExcessRisk
from metarepro.targets.base import TASML, Target, drawing

DATASET = "linear_clusters"


class Keys(Section):
    bank: Some[Annotated[Count, Field(ge=2, le=20_000)]]
    seeds: Count
    targets: Count


def cells(study: Study) -> Iterator[Cell]:
    grid = study.config.section("tasml_rate")
    if study.tasml_datasets:
        run = ExcessRisk(sizes=grid.bank, targets=grid.targets, covers=tuple(range(grid.seeds)), dataset=DATASET)
        notes = ["Generated data: linear regression tasks in clusters, solved in closed form."]
        yield Cell({"dataset": DATASET}, lambda split: [Scores(run)], 0, "seeds", notes=notes)


TARGET = Target(
    name="tasml_rate",
    order=7,
    title="Excess risk against the number of training tasks",
    caption=(
        "TASML's Theorem A.1, on generated tasks whose best conditional rule is known. The theorem bounds the excess "
        "risk by a line of slope −1/4 on these axes. tasml_clipped drops negative task weights."
    ),
    keys=Keys,
    cells=cells,
    figure=drawing("rate"),
    typeset=False,
    claims=[
        Claim(
            "TASML, Theorem A.1",
            "Excess risk falls at least as fast as N to the power −1/4.",
            partial(falls_as_fast, subject=TASML, along="bank", slope=-0.25),
        ),
    ],
)
