"""TASML's main result."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from metarepro.config.schema import TasmlGrid
from metarepro.evidence.claims import Claim, leads, reaches_published
from metarepro.experiments.cells import Cell, Published
from metarepro.experiments.study import Study
from metarepro.experiments.tasml_cells import SIMPLE, cell, chains, methods_of, published, resolved
from metarepro.targets.base import TASML, Target

# The paper's accuracy, by shots.
ACCURACY: dict[str, dict[int, Published]] = {
    "leo_mini": {1: (62.04, 0.52), 5: (78.22, 0.47)},
    "leo_tiered": {1: (66.42, 0.37), 5: (82.62, 0.31)},
}


def cells(study: Study) -> Iterator[Cell]:
    for chain in chains(study, study.config.section("tasml_accuracy")):
        for name in methods_of(chain):
            own, method = resolved(chain, name)
            # TASML's gain is over the learner that it starts from, and any learner's is over `ls`.
            result = cell(own, method, chain if own.learner and method == "ls" else None)
            if name in ("tasml", "tasml_released"):
                result.paper = published(study, result, ACCURACY, chain.shots)
            yield result


def tuned_if_there(methods: pd.Series) -> str:
    return "tasml_tuned" if (methods == "tasml_tuned").any() else "tasml"


TARGET = Target(
    name="tasml_accuracy",
    order=1,
    title="TASML against its unconditional learner, its controls and simple baselines",
    caption=(
        "Accuracy on test tasks, and the gain on the same tasks over ls, the learner that TASML starts from. Tasks "
        "differ far more than methods do, so go by the gain."
    ),
    keys=TasmlGrid,
    cells=cells,
    only=lambda methods, study: {"tasml.methods": methods, "tasml.learners": []},
    claims=[
        Claim(
            "TASML, main result",
            "TASML reaches its published accuracy.",
            partial(reaches_published, subject=TASML),
        ),
        Claim(
            "TASML, main result",
            "Conditioning on the target beats the unconditional learner.",
            partial(leads, subject=TASML, rivals={"method": "ls"}),
        ),
        Claim(
            "ours, not the paper's",
            "TASML beats the best of the simple baselines: a centroid, logistic regression and ProtoNet.",
            partial(leads, subject={"method": tuned_if_there}, rivals={"method": list(SIMPLE)}),
        ),
    ],
)
