"""The runs that meta-train a learner on images, with Conv-4."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from metarepro.component import Component
from metarepro.errors import InputError
from metarepro.experiments.cells import Scores
from metarepro.experiments.study import Study
from metarepro.registry import CLASS_CONTEXT_OPTIONS, CONV4, IMAGE_OPTIONS, OMNIGLOT_OPTIONS, with_loss
from metarepro.runs.lava import ScoreImages
from metarepro.runs.setup import Setup
from metarepro.runs.training import MetaTrain
from metarepro.store.runs import Run


@dataclass
class TrainedOnImages:
    """One method on one data set. Each seed is a run of its own: one Conv-4 is work enough for a job."""

    study: Study
    dataset: str
    method: str
    shots: int

    def __post_init__(self) -> None:
        self.grid, self.data = self.study.config.lava_images, self.study.data[self.dataset]
        grid = self.grid
        self.ways = grid.ways or self.study.config.tasml.ways
        trained_on = self.data.trained_on
        turn = trained_on.definition and trained_on.definition.turn
        learner = self.study.names.image_learners[self.method]
        self.class_context = grid.class_context if learner.options.get("part") == "context" else None
        defaults = IMAGE_OPTIONS | (OMNIGLOT_OPTIONS if trained_on.built_in == "omniglot" else {})
        defaults |= CLASS_CONTEXT_OPTIONS if self.class_context else {}
        unchanged = {
            k: v for k, v in defaults.get(self.method, {}).items() if k not in grid.options.get(self.method, {})
        }
        self.learner, loss = with_loss(learner.with_options(**unchanged), "cross_entropy")
        episodes = {"store": self.data.prepared, "ways": self.ways, "shots": self.shots, "queries": grid.queries}
        network = {"filters": grid.filters, "context": grid.context, "query_statistics": grid.query_statistics}
        if self.class_context:
            network |= {"context": self.ways * self.class_context, "by_class": True}
        own = self.study.names.networks.get(grid.network)
        self.setup: Setup = {
            "source": Component("metarepro.data.tasks.episodes", "TurnedEpisodes" if turn else "Episodes", episodes),
            "model": CONV4.with_options(**network | ({"network": own, "filters": None} if own else {})),
            "learner": self.learner,
            "loss": loss,
        }
        self.steps = grid.method_steps.get(self.method, grid.steps)
        self.seeds = list(range(grid.seeds))
        self.place: dict[str, Any] = {"dataset": self.data.label, "method": f"{grid.network}_{self.method}"}
        self.place |= {"covers": tuple(self.seeds), "device": self.study.config.device}

    def training(self) -> MetaTrain:
        grid = self.grid
        return MetaTrain(
            setup=self.setup,
            optimiser={"rate": grid.rate, "anneal_over": self.steps if grid.anneal else None},
            batch=grid.batch,
            compile=self.study.config.compile,
            steps=self.steps,
            validation={"every": -(-self.steps // grid.validations), "tasks": grid.validation_tasks},
            after=(self.data.checked_classes(self.ways, max(grid.shots) + grid.queries),),
            **self.place,
        )

    def scored(self, split: str) -> list[Scores]:
        tasks = self.grid.test_tasks if split == "test" else self.grid.validation_tasks
        return [Scores(ScoreImages(trained=self.training(), tasks=tasks, split=split, **self.place))]

    def notes(self) -> list[str | Run]:
        options, grid = self.learner.options, self.grid
        notes = self.data.origin_notes
        if grid.network != "conv4":
            notes.append(f"The network is {grid.network}.")
        if grid.query_statistics:
            notes.append("Transductive: batch norm uses the queries' own statistics, so they affect each other.")
        if "inner_steps" in options:
            notes.append(f"Inner steps × rate: {options['inner_steps']} × {options['inner_rate']:g}.")
        if self.class_context:
            notes.append(f"The context is in the head, {self.class_context} numbers a class, where the paper has FiLM.")
        if grid.method_steps:
            notes.append(f"{self.steps:,} steps.")
        return [*notes, f"{self.ways}-way. A step is {grid.batch} tasks with {grid.queries} queries a class."]


def trained_on_images(study: Study) -> Iterator[TrainedOnImages]:
    grid = study.config.lava_images
    if "lava_head" in grid.methods:
        raise InputError("lava_images.methods: 'lava_head' is for squared error only. Use 'lava' or 'anil'.")
    for dataset, shots, method in product(study.image_datasets, grid.shots, grid.methods):
        if study.data[dataset].trains:
            yield TrainedOnImages(study, dataset, method, shots)
