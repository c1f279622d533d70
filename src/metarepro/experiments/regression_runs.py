"""The runs that meta-train a learner on regression tasks."""

from dataclasses import dataclass, replace
from typing import Any

from metarepro.component import Component
from metarepro.config.schema import Lava
from metarepro.experiments.datasets import MEASURED_CONTEXT
from metarepro.experiments.study import SQUARED_ERROR, Study
from metarepro.registry import TaskFamily
from metarepro.store.runs import Run

# More than five stacked runs no longer fit in a CPU's cache.
STACK = 5
VALIDATIONS = 20
TABLE_CONTEXTS = (2, MEASURED_CONTEXT, 32)


def setup_on(tasks: Component, context: int, lava: Lava, learner: Component, shots: int) -> dict[str, Component]:
    network = {
        "width": lava.width,
        "depth": lava.depth,
        "context": lava.context or context,
        "signed_features": learner.options.get("part") == "head",
    }
    return {
        "source": tasks.with_options(shots=shots, queries=lava.queries),
        "model": Component("metarepro.models.mlp", "mlp", network),
        "learner": learner,
        "loss": SQUARED_ERROR,
    }


def regression_setup(lava: Lava, family: TaskFamily, learner: Component, shots: int) -> dict[str, Component]:
    tasks = Component("metarepro.data.regression", "RegressionTasks", {"family": family.component})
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
        if self.data.is_table:
            tasks = self.data.table_tasks(self.fold)
            self.setup = setup_on(tasks, MEASURED_CONTEXT, self.lava, self.learner, self.shots)
        else:
            self.setup = regression_setup(self.lava, self.data.family, self.learner, self.shots)
        self.steps = self.lava.steps * self.lava.step_factors.get(self.dataset, 1)
        self.label = f"{self.data.label}-{self.method}-{self.shots}shot"

    def varied(self, **settings: Any) -> "Trained":
        return replace(self, lava=self.lava.model_copy(update=settings))

    def candidate(self) -> dict[str, Any]:
        """As `metarepro.training.selection` reads it."""
        return {"setup": self.setup, "trained": [(seed, self.training(seed)) for seed in range(self.lava.seeds)]}

    def alternatives(self) -> list["Trained"]:
        """What validation tasks choose between. Nothing tells a table's context size beforehand."""
        if self.data.is_table and self.learner.options.get("part") == "context" and not self.lava.context:
            return [self.varied(context=size) for size in TABLE_CONTEXTS]
        return [self]

    def stack_with(self, seed: int) -> list[int]:
        first = seed - seed % STACK
        return list(range(first, min(first + STACK, self.lava.seeds)))

    def training(self, seed: int) -> Run:
        # Generated tasks never run out, so the last weights are kept. Measured ones can be overfitted.
        validation = {"every": max(1, self.steps // VALIDATIONS), "tasks": self.lava.validation_tasks}
        settings = {
            "setup": self.setup,
            "optimiser": {"rate": self.lava.rate},
            "batch": self.lava.batch,
            "steps": self.steps,
            "seeds": self.stack_with(seed),
            "validation": validation if self.data.is_measured else None,
        }
        return Run("meta_train", settings, self.study.on_device, self.label)

    def measured(self, stage: str, **settings: Any) -> list[Run]:
        """A stage that reads the trained models, once for each stack of seeds."""
        return [
            Run(
                stage,
                {
                    "setup": self.setup,
                    "trained": self.training(seed),
                    "seeds": self.stack_with(seed),
                    **settings,
                },
                label=self.label,
            )
            for seed in range(0, self.lava.seeds, STACK)
        ]
