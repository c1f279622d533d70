"""The runs that meta-train a learner on regression tasks."""

from dataclasses import dataclass, replace
from typing import Any

from metarepro.component import Component
from metarepro.config.schema import Lava
from metarepro.experiments.cells import Scores
from metarepro.experiments.datasets import MEASURED_CONTEXT
from metarepro.experiments.study import Study
from metarepro.registry import MLP, SQUARED_ERROR, TaskFamily
from metarepro.runs.lava import Candidate, Measurement, Score
from metarepro.runs.setup import Setup, Validation
from metarepro.runs.training import MetaTrain

# More than five stacked runs no longer fit in a CPU's cache.
STACK = 5
VALIDATIONS = 20
TABLE_CONTEXTS = (2, MEASURED_CONTEXT, 32)


def setup_on(tasks: Component, context: int, lava: Lava, learner: Component, shots: int) -> Setup:
    network = {
        "width": lava.width,
        "depth": lava.depth,
        "context": lava.context or context,
        "signed_features": learner.options.get("part") == "head",
    }
    return {
        "source": tasks.with_options(shots=shots, queries=lava.queries),
        "model": MLP.with_options(**network),
        "learner": learner,
        "loss": SQUARED_ERROR,
    }


def regression_setup(lava: Lava, family: TaskFamily, learner: Component, shots: int) -> Setup:
    tasks = Component("metarepro.data.tasks.regression", "RegressionTasks", {"family": family.component})
    return setup_on(tasks, family.context, lava, learner, shots)


@dataclass
class Trained:
    """One method on one data set, for all seeds."""

    study: Study
    lava: Lava
    dataset: str
    method: str
    shots: int
    fold: int = 0

    def __post_init__(self) -> None:
        self.data = self.study.data[self.dataset]
        self.learner = self.study.names.lava_learners[self.method]
        if self.data.table:
            tasks = self.data.table_tasks(self.fold)
            self.setup = setup_on(tasks, MEASURED_CONTEXT, self.lava, self.learner, self.shots)
        else:
            self.setup = regression_setup(self.lava, self.data.family, self.learner, self.shots)
        self.steps = self.lava.steps * self.lava.step_factors.get(self.dataset, 1)
        self.seeds = tuple(range(self.lava.seeds))
        self.place: dict[str, Any] = {"dataset": self.data.label, "method": self.method}

    def varied(self, **settings: Any) -> "Trained":
        return replace(self, lava=self.lava.model_copy(update=settings))

    def candidate(self) -> Candidate:
        return Candidate(self.setup, self.training(), list(self.seeds))

    def alternatives(self) -> list["Trained"]:
        """What validation tasks choose between. Nothing tells a table's context size beforehand."""
        if self.data.table and self.learner.options.get("part") == "context" and not self.lava.context:
            return [self.varied(context=size) for size in TABLE_CONTEXTS]
        return [self]

    def training(self) -> MetaTrain:
        # Generated tasks never run out, so the last weights are kept. Measured ones can be overfitted.
        validation = Validation(every=max(1, self.steps // VALIDATIONS), tasks=self.lava.validation_tasks)
        return MetaTrain(
            setup=self.setup,
            optimiser={"rate": self.lava.rate},
            batch=self.lava.batch,
            steps=self.steps,
            validation=validation if self.data.is_measured else None,
            covers=self.seeds,
            stack=STACK,
            device=self.study.config.device,
            **self.place,
        )

    def measured(self, stage: type[Measurement], **settings: Any) -> list[Scores]:
        return [Scores(stage(trained=self.training(), covers=self.seeds, **self.place, **settings))]

    def tasks_in(self, split: str) -> int:
        return self.lava.test_tasks if split == "test" else self.lava.validation_tasks

    def scored(self, split: str) -> list[Scores]:
        return self.measured(Score, tasks=self.tasks_in(split), split=split)
