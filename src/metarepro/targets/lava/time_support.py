"""LAVA's Figure 7."""

from functools import partial

from metarepro.evidence.claims import Claim, leads
from metarepro.experiments.timing_cells import Timing, time_and_error
from metarepro.targets.base import CAVIA, LAVA, Target, drawing

TARGET = Target(
    name="lava_time_support",
    order=17,
    title="Time and error on polynomials, by support size",
    caption=(
        "LAVA's Figure 7. LAVA computes a Hessian for each support point, so its cost is set against CAVIA's at "
        "several sizes of support. Times depend on the machine."
    ),
    keys=Timing,
    cells=lambda study: time_and_error(study, study.config.section("lava_time_support")),
    figure=drawing("timing"),
    typeset=False,
    claims=[
        Claim(
            "LAVA, Figure 7",
            "At each size of support, more inner steps do not bring CAVIA's error down to LAVA's.",
            partial(leads, subject=LAVA, rivals=CAVIA),
            {"metric": "mse"},
        ),
        Claim(
            "LAVA, Figure 7",
            "A training step of LAVA takes no longer than one of CAVIA with 6 inner steps.",
            partial(leads, subject=LAVA, rivals=CAVIA | {"inner_steps": 6}),
            {"metric": "seconds"},
        ),
    ],
)
