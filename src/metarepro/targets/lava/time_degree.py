"""LAVA's Figure 6."""

from functools import partial

from metarepro.evidence.claims import Claim, leads
from metarepro.experiments.timing_cells import Timing, time_and_error
from metarepro.targets.base import CAVIA, LAVA, Target, drawing

TARGET = Target(
    name="lava_time_degree",
    order=16,
    title="Time and error on polynomials, by degree",
    caption=(
        "LAVA's Figure 6. What a training step costs and the error that it buys, as CAVIA takes more inner steps. "
        "LAVA takes one, and is drawn as a level. Times depend on the machine."
    ),
    keys=Timing,
    cells=lambda study: time_and_error(study, study.config.section("lava_time_degree")),
    figure=drawing("timing"),
    typeset=False,
    claims=[
        Claim(
            "LAVA, Figure 6",
            "At each degree, more inner steps do not bring CAVIA's error down to LAVA's.",
            partial(leads, subject=LAVA, rivals=CAVIA),
            {"metric": "mse"},
        ),
    ],
)
