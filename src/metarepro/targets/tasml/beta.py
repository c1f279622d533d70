"""TASML's Table 7: the ablation of β."""

from functools import partial

from metarepro.config.schema import TasmlGrid
from metarepro.evidence.claims import Claim, leads
from metarepro.experiments.cells import Cell, Published
from metarepro.experiments.study import Study
from metarepro.experiments.tasml_cells import published
from metarepro.fields import Beta, Some
from metarepro.targets.sweeps import ablation
from metarepro.targets.tasml import accuracy

# The paper's accuracy at 5 shots, by (β₁, β₂).
BETA: dict[str, dict[tuple[float, float], Published]] = {
    "leo_mini": {(0, 1): (73.59, 0.49), (1, 0): (77.32, 0.36), (1, 1): (78.22, 0.47), (1, 2): (78.51, 0.32)},
    "leo_tiered": {
        (0, 1): (79.74, 0.62),
        (1, 0): (81.63, 0.47),
        (1, 1): (82.62, 0.31),
        (1, 2): (83.01, 0.43),
    },
}


class Keys(TasmlGrid):
    beta: Some[Beta]


def paper(study: Study, cell: Cell) -> Published | None:
    return published(study, cell, BETA, study.config.tasml.beta) if cell.labels["shots"] == 5 else None


TARGET = ablation(
    name="tasml_beta",
    order=4,
    title="TASML by the weights of its two terms: β₁ on related tasks, β₂ on the target",
    caption=(
        "TASML's Table 7. With β₁ = 0 only the target's own support is fitted; with β₂ = 0, only the related tasks."
    ),
    keys=Keys,
    of=accuracy.TARGET,
    methods=["tasml"],
    vary={"tasml.beta": lambda study: study.config.section("tasml_beta").beta},
    columns=lambda beta: {"beta_1": beta[0], "beta_2": beta[1]},
    paper=paper,
    claims=[
        Claim(
            "TASML, Table 7",
            "Both terms together beat the target's term alone.",
            partial(leads, subject={"beta_1": 1, "beta_2": 1}, rivals={"beta_1": 0}),
        ),
        Claim(
            "TASML, Table 7",
            "Both terms together beat the related tasks alone.",
            partial(leads, subject={"beta_1": 1, "beta_2": 1}, rivals={"beta_2": 0}),
        ),
    ],
)
