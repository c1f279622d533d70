"""LAVA's Table 4: few-shot image classification with Conv-4."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

from metarepro.evidence.claims import Claim, leads, reaches_published
from metarepro.experiments.cells import Budget, Cell, Episodes, Published, departures
from metarepro.experiments.image_runs import trained_on_images
from metarepro.experiments.study import Study
from metarepro.targets.base import LAVA, Target, learners_under

# The paper's 5-way accuracy, by shots.
MINI_IMAGENET: dict[str, dict[int, Published]] = {
    "anil": {1: (45.94, 0.94), 5: (62.86, 0.26)},
    "bmaml": {1: (42.43, 7.44), 5: (59.76, 0.43)},
    "boil": {1: (50.12, 0.33), 5: (64.72, 0.40)},
    "cavia": {1: (47.84, 0.41), 5: (63.09, 0.51)},
    "llama": {1: (40.19, 0.85), 5: (56.50, 0.15)},
    "maml": {1: (48.60, 0.80), 5: (63.19, 1.57)},
    "meta_sgd": {1: (46.18, 0.45), 5: (62.82, 0.36)},
    "platipus": {1: (34.71, 0.68), 5: (42.84, 0.99)},
    "lava": {1: (46.69, 1.45), 5: (61.51, 0.97)},
}
PAPER_SETTINGS: dict[str, object] = {
    "steps": 100_000,
    "seeds": 3,
    "queries": 15,
    "batch": 4,
    "rate": 1e-3,
    "anneal": True,
}
PAPER_SETTINGS |= {"network": "conv4", "filters": 64, "context": 100}


def cells(study: Study) -> Iterator[Cell]:
    for trained in trained_on_images(study):
        labels = {"dataset": trained.dataset, "method": trained.method, "shots": trained.shots}
        unit: Literal["seeds", "tasks"] = "seeds" if trained.grid.seeds > 1 else "tasks"
        cell = Cell(labels, trained.scored, trained.steps, unit, notes=trained.notes())
        cell.budget = Budget(trained.steps * trained.grid.batch)
        cell.episodes = Episodes(trained.data.prepared, trained.ways)
        if trained.data.built_in == "mini_imagenet" and trained.ways == 5:
            cell.paper = MINI_IMAGENET.get(trained.method, {}).get(trained.shots)
        as_run = trained.grid.model_copy(update={"steps": trained.steps})
        cell.departures += departures(
            as_run, PAPER_SETTINGS | ({"class_context": None} if trained.class_context else {})
        )
        cell.departures.append("Ours: the paper gives no inner steps, rates or batch-norm rule.")
        yield cell


TARGET = Target(
    name="lava_images",
    order=15,
    title="Few-shot image classification",
    caption="LAVA's Table 4. Accuracy on test classes, for a convolutional network adapted by each method.",
    cells=cells,
    only=learners_under("lava_images.methods"),
    claims=[
        Claim(
            "LAVA, Table 4",
            "LAVA reaches its published accuracy on images.",
            partial(reaches_published, subject=LAVA),
        ),
        Claim(
            "LAVA, Table 4",
            "LAVA beats BMAML on images.",
            partial(leads, subject=LAVA, rivals={"method": "bmaml"}),
        ),
        Claim(
            "LAVA, B.3",
            "At 1 shot, LAVA is about as accurate as Meta-SGD and ANIL.",
            partial(leads, subject=LAVA, rivals={"method": ["meta_sgd", "anil"]}, low=-2),
            {"shots": 1},
        ),
        Claim(
            "LAVA, B.3",
            "At 5 shots, LAVA is about as accurate as CAVIA, MAML and Meta-SGD.",
            partial(leads, subject=LAVA, rivals={"method": ["cavia", "maml", "meta_sgd"]}, low=-2),
            {"shots": 5},
        ),
    ],
)
