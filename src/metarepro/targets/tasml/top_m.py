"""TASML's Table 6: the ablation of M."""

from functools import partial

from metarepro.config.schema import TasmlGrid
from metarepro.evidence.claims import Claim, closest_to, leads
from metarepro.experiments.cells import Cell, Published
from metarepro.experiments.study import Study
from metarepro.experiments.tasml_cells import published
from metarepro.fields import Count, Some
from metarepro.targets.sweeps import ablation
from metarepro.targets.tasml import accuracy

# The paper's accuracy at 5 shots, by M.
TOP_M: dict[str, dict[int, Published]] = {
    "leo_mini": {
        100: (77.60, 0.30),
        500: (78.22, 0.47),
        1000: (78.43, 0.39),
        10000: (78.47, 0.37),
        30000: (78.51, 0.42),
    },
    "leo_tiered": {
        100: (81.95, 0.23),
        500: (82.62, 0.31),
        1000: (82.95, 0.27),
        10000: (83.01, 0.29),
        30000: (83.03, 0.35),
    },
}


class Keys(TasmlGrid):
    top_m: Some[Count]


def sizes(study: Study) -> list[int]:
    listed = study.config.section("tasml_top_m").top_m
    return list(dict.fromkeys(min(size, study.config.tasml.bank) for size in listed))


def paper(study: Study, cell: Cell) -> Published | None:
    return published(study, cell, TOP_M, cell.labels["top_m"]) if cell.labels["shots"] == 5 else None


TARGET = ablation(
    name="tasml_top_m",
    order=3,
    title="TASML by the number of tasks kept, M",
    caption=(
        "TASML's Table 6. Each target is adapted on its M most heavily weighted training tasks. Negative weights are "
        "dropped, so the effective M can be smaller."
    ),
    keys=Keys,
    of=accuracy.TARGET,
    methods=["tasml"],
    vary={"tasml.top_m": sizes},
    paper=paper,
    claims=[
        Claim(
            "TASML, Table 6",
            "The number of tasks kept, M, matters little.",
            partial(leads, subject={"top_m": closest_to(500)}, rivals={}, low=-1, high=1),
        ),
    ],
)
