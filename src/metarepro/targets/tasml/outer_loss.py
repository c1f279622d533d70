"""TASML's B.1."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

from metarepro.config.schema import TasmlGrid
from metarepro.evidence.claims import Claim, leads
from metarepro.experiments.cells import Cell
from metarepro.experiments.study import Study
from metarepro.experiments.tasml_cells import cell, chains
from metarepro.fields import Positive, Some
from metarepro.registry import CROSS_ENTROPY
from metarepro.targets.base import Target


class Keys(TasmlGrid):
    logit_scales: Some[Positive]


def cells(study: Study) -> Iterator[Cell]:
    grid = study.config.section("tasml_outer_loss")
    for chain in chains(study, grid):
        yield from (cell(chain, method, outer_loss="least_squares") for method in ("ls", "tasml"))
        for scale, method in product(grid.logit_scales, ["ls", "tasml"]):
            loss = CROSS_ENTROPY.with_options(logit_scale=scale)
            yield cell(replace(chain, loss=loss), method, chain, outer_loss="cross_entropy", logit_scale=scale)


TARGET = Target(
    name="tasml_outer_loss",
    order=6,
    title="Least squares against cross-entropy as the outer loss",
    caption=(
        "TASML's B.1. The head is always fitted by least squares; the loss that trains the representation varies. The "
        "scale multiplies the logits of the cross-entropy. Gains are over ls with least squares."
    ),
    keys=Keys,
    cells=cells,
    varies=["the outer loss"],
    claims=[
        Claim(
            "TASML, B.1",
            "Least squares is a better outer loss than cross-entropy.",
            partial(leads, subject={"outer_loss": "least_squares"}, rivals={"outer_loss": "cross_entropy"}),
            {"method": "ls"},
        ),
    ],
)
