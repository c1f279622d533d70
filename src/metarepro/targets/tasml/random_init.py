"""TASML's Figure 3."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

from metarepro.config.schema import TasmlGrid
from metarepro.evidence.claims import Claim, leads
from metarepro.experiments.cells import Cell
from metarepro.experiments.study import Study
from metarepro.experiments.tasml_cells import cell, chains
from metarepro.fields import Count
from metarepro.targets.base import AT_THE_END, Target, drawing


class Keys(TasmlGrid):
    top_m: Count


def cells(study: Study) -> Iterator[Cell]:
    grid = study.config.section("tasml_random_init")
    for chain, start in product(chains(study, grid), ["pretrained", "random"]):
        started = replace(chain.varied(top_m=grid.top_m, step_limits={}), random_start=start == "random")
        yield replace(cell(started, "tasml", chain, start=start), curve=True)


TARGET = Target(
    name="tasml_random_init",
    order=2,
    title="TASML from a random start",
    caption=(
        "TASML's Figure 3. Accuracy as adaptation to a target goes on, from the pretrained weights and from random "
        "ones. Both gains are over the pretrained learner."
    ),
    keys=Keys,
    cells=cells,
    varies=["the start"],
    figure=drawing("adaptation_curves"),
    typeset=False,
    claims=[
        Claim(
            "TASML, Figure 3",
            "A random start ends about as accurate as a pretrained one.",
            partial(leads, subject={"start": "random"}, rivals={"start": "pretrained"}, low=-1),
            AT_THE_END,
        ),
    ],
)
