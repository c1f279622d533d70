"""The runs that meta-train a learner on regression tasks."""

from dataclasses import dataclass, field, replace
from typing import Any

from metarepro.component import Component
from metarepro.config.schema import Lava
from metarepro.errors import InputError
from metarepro.experiments.cells import Budget, Scores
from metarepro.experiments.datasets import MEASURED_CONTEXT
from metarepro.experiments.study import Study
from metarepro.registry import GP, MLP, SQUARED_ERROR, TaskFamily, with_loss
from metarepro.runs.lava import Candidate, Measurement, Score
from metarepro.runs.setup import Optimiser, Setup, Trial, Validation
from metarepro.runs.training import MetaTrain

# More than five stacked runs no longer fit in a CPU's cache.
STACK = 5
VALIDATIONS = 20
# Short runs gain more from sharing Python's work than they lose to the cache, up to this many seeds and trials.
MOST_STACKED = 20
# A tuned run stops after PATIENCE validations without a gain, each on this many episodes at most.
PATIENCE, TASKS_A_CHECK = 6, 200
TUNED_CLIP = 1.0
# A method that is tuned by its rate takes as many of these as its rivals have trials.
RATE_FACTORS = (1, 3, 0.3, 10, 0.1, 30, 0.03, 2, 0.5, 5, 0.2)


def setup_on(tasks: Component, context: int, lava: Lava, learner: Component, shots: int) -> Setup:
    network = {
        "width": lava.width,
        "depth": lava.depth,
        "context": lava.context or context,
        "signed_features": learner.options.get("part") == "head",
    } | ({"smooth": True} if learner.name == GP.name else {})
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
    """One method on one data set, for all seeds. Tuning may change its `options`, and stack `trials` of it."""

    study: Study
    lava: Lava
    dataset: str
    method: str
    shots: int
    fold: int = 0
    options: dict[str, Any] = field(default_factory=dict)
    trials: list[Trial] | None = None

    def __post_init__(self) -> None:
        self.data = self.study.data[self.dataset]
        self.learner, loss = with_loss(
            self.study.names.lava_learners[self.method].with_options(**self.options), "squared_error"
        )
        if loss != SQUARED_ERROR:
            raise InputError(f"lava.methods: '{self.method}' has the loss cross_entropy, which is for classes only.")
        if self.data.table:
            tasks = self.data.table_tasks(self.fold)
            self.setup = setup_on(tasks, MEASURED_CONTEXT, self.lava, self.learner, self.shots)
        else:
            self.setup = regression_setup(self.lava, self.data.family, self.learner, self.shots)
        self.setup["model"] = self.study.names.regression_model(self.lava.network, self.setup["model"])
        self.steps = self.lava.steps * self.lava.step_factors.get(self.dataset, 1)
        self.rate = self.study.names.lava_rates.get(self.method, self.lava.rate)
        self.seeds = tuple(range(self.lava.seeds))
        self.place: dict[str, Any] = {"dataset": self.data.label, "method": self.method}

    def varied(self, **settings: Any) -> "Trained":
        return replace(self, lava=self.lava.model_copy(update=settings))

    def candidate(self) -> Candidate:
        return Candidate(self.setup, self.training(), list(self.seeds))

    def budget(self) -> Budget:
        return Budget(self.steps * self.lava.batch)

    def training(self) -> MetaTrain:
        # Generated tasks never run out, so the last weights are kept. Measured ones can be overfitted.
        validation = Validation(every=max(1, self.steps // VALIDATIONS), tasks=self.lava.validation_tasks)
        optimiser = Optimiser(rate=self.rate)
        if self.lava.anneal:
            optimiser["anneal_over"] = self.steps
        if self.lava.clip:
            optimiser["clip"] = self.lava.clip
        if self.trials:
            # Each trial has a rate of its own.
            optimiser = Optimiser(rate=0, clip=TUNED_CLIP, anneal_over=self.steps)
            validation |= {"tasks": min(validation["tasks"], TASKS_A_CHECK), "patience": PATIENCE}
        return MetaTrain(
            setup=self.setup,
            optimiser=optimiser,
            batch=self.lava.batch,
            steps=self.steps,
            validation=validation if self.data.is_measured else None,
            trials=self.trials,
            covers=self.seeds,
            stack=min(STACK, max(1, MOST_STACKED // len(self.trials or [None]))),
            device=self.study.config.device,
            compile=self.study.config.compile,
            **self.place,
        )

    def measured(self, stage: type[Measurement], **settings: Any) -> list[Scores]:
        return [Scores(stage(trained=self.training(), covers=self.seeds, **self.place, **settings))]

    def tasks_in(self, split: str) -> int:
        return self.lava.test_tasks if split == "test" else self.lava.validation_tasks

    def scored(self, split: str) -> list[Scores]:
        return self.measured(Score, tasks=self.tasks_in(split), split=split)
