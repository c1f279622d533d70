"""TASML's Figure 4: the ablation of the kernel."""

from functools import partial
from typing import Any

from metarepro.config.schema import TasmlGrid
from metarepro.evidence.claims import Claim, closest_to, leads
from metarepro.experiments.study import Study
from metarepro.fields import Many, Positive
from metarepro.targets.base import AT_THE_END, drawing
from metarepro.targets.sweeps import ablation
from metarepro.targets.tasml import accuracy

PAPERS_KERNEL = {"kernel": "gaussian", "parameter": closest_to(50)}


class Keys(TasmlGrid):
    gaussian: Many[Positive]
    laplace: Many[Positive]
    linear: Many[Positive]


def kernels(study: Study) -> list[dict[str, Any]]:
    grid = study.config.section("tasml_kernels")
    names = ("gaussian", "laplace", "linear")
    return [{"name": name, "parameter": parameter} for name in names for parameter in getattr(grid, name)]


TARGET = ablation(
    name="tasml_kernels",
    order=5,
    title="TASML by kernel and bandwidth",
    caption=(
        "TASML's Figure 4. Accuracy as adaptation goes on, for each kernel that weighs the training tasks. γ and σ "
        "are the Gaussian and Laplace bandwidths, and c is the linear kernel's offset."
    ),
    keys=Keys,
    of=accuracy.TARGET,
    methods=["tasml"],
    vary={"tasml.kernel": kernels},
    columns=lambda kernel: {"kernel": kernel["name"], "parameter": kernel["parameter"]},
    curve=True,
    figure=drawing("adaptation_curves"),
    typeset=False,
    claims=[
        Claim(
            "TASML, Figure 4",
            "The Gaussian kernel beats the Laplace and linear kernels.",
            partial(leads, subject=PAPERS_KERNEL, rivals={"kernel": ["laplace", "linear"]}),
            AT_THE_END,
        ),
        Claim(
            "TASML, C.4",
            "The Gaussian kernel's bandwidth matters little.",
            partial(leads, subject=PAPERS_KERNEL, rivals={"kernel": "gaussian"}, low=-1, high=1),
            AT_THE_END,
        ),
    ],
)
