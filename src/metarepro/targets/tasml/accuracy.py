"""TASML's main result."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from metarepro.config.schema import TasmlGrid
from metarepro.evidence.claims import Claim, leads, reaches_published
from metarepro.experiments.cells import Cell, Published
from metarepro.experiments.study import Study
from metarepro.experiments.tasml_cells import METHODS, around, cell, chains, published
from metarepro.targets.base import TASML, Target

# The paper's accuracy, by shots.
ACCURACY: dict[str, dict[int, Published]] = {
    "leo_mini": {1: (62.04, 0.52), 5: (78.22, 0.47)},
    "leo_tiered": {1: (66.42, 0.37), 5: (82.62, 0.31)},
}


def cells(study: Study) -> Iterator[Cell]:
    for chain in chains(study, study.config.section("tasml_accuracy")):
        for method in chain.tasml.methods:
            result = cell(chain, method)
            if method in ("tasml", "tasml_released"):
                result.paper = published(study, result, ACCURACY, chain.shots)
            yield result
        yield from around(chain, chain.tasml.learners)


def only(methods: list[str], study: Study) -> dict[str, Any]:
    own = [method for method in methods if method in METHODS]
    learners = [name for name in study.names.learners if {name, f"tasml_{name}"} & set(methods)]
    return {"tasml.methods": own or ["ls"], "tasml.learners": learners}


TARGET = Target(
    name="tasml_accuracy",
    order=1,
    title="TASML against its unconditional learner and its controls",
    caption=(
        "Accuracy on test tasks, and the gain on the same tasks over ls, the learner that TASML starts from. Tasks "
        "differ far more than methods do, so go by the gain. raw fits a ridge head to the embeddings as they are; "
        "tasml_random and tasml_nearest replace TASML's task weights with random tasks and with the nearest ones."
    ),
    keys=TasmlGrid,
    cells=cells,
    only=only,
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
    ],
)
