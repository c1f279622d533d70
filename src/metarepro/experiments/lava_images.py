"""LAVA's Table 4: few-shot image classification with Conv-4."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from metarepro.component import Component
from metarepro.errors import InputError
from metarepro.experiments import published
from metarepro.experiments.cells import Cell, departures
from metarepro.experiments.datasets import GLYPHS_NOTE
from metarepro.experiments.study import Study
from metarepro.registry import IMAGE_OPTIONS, OMNIGLOT_OPTIONS
from metarepro.store.runs import Run

PAPER_SETTINGS = ["seeds", "queries", "batch", "rate", "anneal", "filters", "context"]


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
        is_omniglot = self.data.built_in == "omniglot"
        defaults = IMAGE_OPTIONS | (OMNIGLOT_OPTIONS if is_omniglot else {})
        learner = self.study.names.image_learners[self.method]
        unchanged = {
            k: v for k, v in defaults.get(self.method, {}).items() if k not in grid.options.get(self.method, {})
        }
        self.learner = learner.with_options(**unchanged)
        episodes = {"store": self.data.images, "ways": self.ways, "shots": self.shots, "queries": grid.queries}
        network = {"filters": grid.filters, "context": grid.context, "query_statistics": grid.query_statistics}
        self.setup = {
            "source": Component("metarepro.data.episodes", "TurnedEpisodes" if is_omniglot else "Episodes", episodes),
            "model": Component("metarepro.learners.on_images", "OnImages", network),
            "learner": self.learner,
            "loss": Component("metarepro.models.losses", "CrossEntropy"),
        }
        self.steps = grid.method_steps.get(self.method, grid.steps)
        self.label = f"conv4-{self.method}-{self.shots}shot"

    def training(self, seed: int) -> Run:
        grid = self.grid
        settings = {
            "setup": self.setup,
            "optimiser": {"rate": grid.rate, "anneal_over": self.steps if grid.anneal else None},
            "batch": grid.batch,
            "steps": self.steps,
            "seeds": [seed],
            "validation": {"every": -(-self.steps // grid.validations), "tasks": grid.validation_tasks},
        }
        checked = self.data.checked_classes(self.ways, max(grid.shots) + grid.queries)
        return Run("meta_train", settings, self.study.on_device, self.label, (checked,), memory_mb=self.memory_mb())

    def scored(self, seed: int) -> Run:
        settings = {"setup": self.setup, "trained": self.training(seed), "seed": seed, "tasks": self.grid.test_tasks}
        return Run("accuracy", settings, self.study.on_device, self.label, memory_mb=self.memory_mb())

    def memory_mb(self) -> int:
        return 2000 if self.data.built_in in ("glyphs", "omniglot", "cifar_fs") else 8000

    def notes(self) -> list[str]:
        options, grid = self.learner.options, self.grid
        notes = [GLYPHS_NOTE] if self.data.built_in == "glyphs" else []
        if grid.query_statistics:
            notes.append("Transductive: batch norm uses the queries' own statistics, so they affect each other.")
        if "inner_steps" in options:
            notes.append(f"Inner steps × rate: {options['inner_steps']} × {options['inner_rate']:g}.")
        if grid.method_steps:
            notes.append(f"{self.steps:,} steps.")
        return [*notes, f"{self.ways}-way. A step is {grid.batch} tasks with {grid.queries} queries a class."]


def image_datasets(study: Study) -> list[str]:
    listed = study.config.lava_images.datasets
    return [name for name in study.config.datasets if name in study.names.images] if listed is None else listed


def trained_on_images(study: Study) -> Iterator[TrainedOnImages]:
    grid = study.config.lava_images
    if "lava_head" in grid.methods:
        raise InputError("lava_images.methods: 'lava_head' is for squared error only. Use 'lava' or 'anil'.")
    for dataset, shots, method in product(image_datasets(study), grid.shots, grid.methods):
        yield TrainedOnImages(study, dataset, method, shots)


def lava_images(study: Study) -> Iterator[Cell]:
    for trained in trained_on_images(study):
        grid = trained.grid
        labels = {"dataset": trained.dataset, "method": trained.method, "shots": trained.shots}
        runs = [trained.scored(seed) for seed in range(grid.seeds)]
        cell = Cell(labels, runs, trained.steps, "seeds" if grid.seeds > 1 else "tasks", notes=trained.notes())
        if trained.data.built_in == "mini_imagenet" and trained.ways == 5:
            cell.paper = published.MINI_IMAGENET.get(trained.method, {}).get(trained.shots)
        if cell.paper:
            as_run = grid.model_copy(update={"steps": trained.steps})
            cell.notes += departures(as_run, study.paper.lava_images, ["steps", *PAPER_SETTINGS])
            cell.notes.append("Ours: the paper gives no inner steps, rates or batch-norm rule.")
        yield cell
