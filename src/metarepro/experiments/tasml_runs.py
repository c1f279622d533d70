"""The chain of runs behind one TASML cell: embeddings, pretraining, bank, weights, adaptation."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from metarepro.component import Component
from metarepro.config.schema import Tasml
from metarepro.experiments.cells import overridden
from metarepro.experiments.regression_runs import STACK, Trained
from metarepro.experiments.study import SQUARED_ERROR, Study
from metarepro.registry import LEARNERS, ON_EMBEDDINGS
from metarepro.store.runs import Run
from metarepro.store.scores import TARGETS_PER_SHARD_UNIT

# From this many tasks on, the factorisation is worth several threads.
LARGE_BANK = 10_000


@dataclass(frozen=True)
class Chain:
    """`learner` None is LS Meta-Learn. `selection` is how a target's tasks are picked."""

    study: Study
    tasml: Tasml
    dataset: str
    shots: int
    seed: int
    learner: str | None = None
    loss: Component = SQUARED_ERROR
    selection: str = "paper"
    random_start: bool = False

    def varied(self, **settings: Any) -> Self:
        return replace(self, tasml=self.tasml.model_copy(update=settings))

    @property
    def label(self) -> str:
        return f"{self.shots}shot"

    @property
    def steps(self) -> int:
        built_in = self.study.data[self.dataset].built_in or ""
        return min(self.tasml.steps, self.tasml.step_limits.get(built_in, {}).get(self.shots, self.tasml.steps))

    def episodes(self, centre: bool) -> Component:
        store = self.study.data[self.dataset].embeddings(self.seed)
        settings = {"ways": self.tasml.ways, "shots": self.shots, "queries": self.tasml.queries}
        settings_with_store = {"store": Run("centre", {"store": store}) if centre else store, **settings}
        return Component("metarepro.data.episodes", "Episodes", settings_with_store)

    @cached_property
    def setup(self) -> dict[str, Component]:
        learner = LEARNERS["ridge"].with_options(penalty=self.tasml.ridge)
        if self.learner:
            learner = self.study.names.tasml_learners[self.learner]
            learner = ON_EMBEDDINGS.get(self.learner, learner).with_options(**learner.options)
        return {
            "source": self.episodes(self.tasml.centre),
            "model": Component("metarepro.models.residual", "ResidualModel", {"context": 100}),
            "learner": learner,
            "loss": self.loss,
        }

    def optimiser(self, rate: float) -> dict[str, Any]:
        return {"rate": rate, "weight_decay": self.tasml.weight_decay, "clip": self.tasml.clip}

    @cached_property
    def pretrained(self) -> Run:
        settings = {
            "setup": self.setup,
            "optimiser": self.optimiser(self.tasml.pretrain_rate),
            "batch": self.tasml.batch,
            "steps": self.tasml.pretrain_steps,
            "seeds": [self.seed],
            "validation": {"every": self.tasml.validate_every, "tasks": self.tasml.validation_tasks},
        }
        return Run("meta_train", settings, self.study.on_device, f"{self.learner or 'ls'}-{self.label}")

    def bank_source(self) -> Component:
        # Recipes are row numbers, so centred embeddings share the bank and the targets of the plain ones.
        return self.episodes(centre=False)

    @cached_property
    def bank(self) -> Run:
        targets = {"val": self.tasml.tuning_targets, "test": self.tasml.targets}
        settings = {
            "source": self.bank_source(),
            "size": self.tasml.bank,
            "targets": targets,
            "seed": self.seed,
        }
        return Run("bank", settings, label=self.label)

    def signature(self) -> str:
        return "support_and_query" if self.selection == "released" else "support"

    @cached_property
    def weights(self) -> Run:
        tasml = self.tasml
        settings = {"source": self.setup["source"], "bank": self.bank, "signature": self.signature()}
        memory_mb, threads = 1000 + 32 * tasml.bank * (tasml.targets + tasml.tuning_targets) // 10**6, 1
        if not tasml.nearest:
            parameter = None if tasml.kernel.parameter == "median" else tasml.kernel.parameter
            settings |= {"kernel": tasml.kernel.name, "parameter": parameter, "penalty": tasml.kernel_penalty}
            if tasml.kernel.name != "linear":
                memory_mb += 8 * tasml.bank**2 // 10**6
                threads = 8 if tasml.bank >= LARGE_BANK else 1
        return Run("weights", settings, label=self.label, memory_mb=memory_mb, threads=threads)

    def stack(self) -> int:
        # A 640-wide network fills a core's cache alone.
        return 1

    def unconditional(self) -> dict[str, Any]:
        """The settings of the `adapt` stage that score the pretrained learner as it is."""
        start = None if self.random_start else self.pretrained
        settings = {"setup": self.setup, "start": start, "bank": self.bank, "seed": self.seed}
        return settings | {"steps": 0, "conditioning": None}

    def raw(self) -> dict[str, Any]:
        linear = Component("metarepro.models.mlp", "mlp", {"width": 0, "depth": 0})
        return self.unconditional() | {"setup": self.setup | {"model": linear}, "start": None}

    def conditional(self) -> dict[str, Any]:
        tasml, optimiser = self.tasml, self.optimiser(self.tasml.rate)
        conditioning = {
            "weights": None if self.selection == "random" else self.weights,
            "top_m": min(tasml.top_m, tasml.bank),
            "weighted": self.selection == "paper" and not tasml.nearest,
            "beta": tasml.beta,
            "batch": tasml.batch,
            "optimiser": optimiser | {"weight_decay": 0.0} if self.selection == "released" else optimiser,
            "stack": self.stack(),
        }
        return self.unconditional() | {"steps": self.steps, "conditioning": conditioning}

    def sharded(self, stage: str, settings: dict[str, Any], targets: int, adapts: bool) -> Run:
        """The shards are only how the run gets made: its key does not depend on their number."""
        count = min(self.tasml.shards, -(-targets // TARGETS_PER_SHARD_UNIT)) if adapts else 1
        if count == 1:
            return Run(stage, settings, self.study.on_device, self.label)
        shards = [
            Run(
                stage,
                settings | {"shard": [index, count]},
                self.study.on_device,
                f"{self.label}-shard{index}",
            )
            for index in range(count)
        ]
        return Run(stage, settings, {"shards": shards}, self.label)

    def scored(self, settings: dict[str, Any], split: str = "test") -> Run:
        targets = self.tasml.targets if split == "test" else self.tasml.tuning_targets
        return self.sharded("adapt", settings | {"split": split}, targets, adapts=settings["steps"] > 0)

    def tuned(self, conditional: bool) -> Run:
        """Test scores of the candidate, and number of steps, that did best on validation targets."""
        candidates, trials, descriptions = [], [], []
        shown = None if conditional else {"centre", "ridge"}
        for candidate in self.tasml.candidates:
            chain = replace(self, tasml=overridden(self.tasml, candidate))
            candidates.append(chain.conditional() if conditional else chain.unconditional())
            trials.append(self.scored(candidates[-1], "val"))
            changes = candidate.model_dump(exclude_none=True, exclude={"steps"}, include=shown)
            descriptions.append(", ".join(f"{key} {value}" for key, value in changes.items()) or "no change")
        choice = Run("choose", {"trials": trials, "descriptions": descriptions}, label=self.label)
        settings = {"choice": choice, "candidates": candidates}
        return self.sharded("adapt_chosen", settings, self.tasml.targets, adapts=conditional)


class RegressionChain(Chain):
    """TASML around a learner that was meta-trained as in LAVA's experiments."""

    @cached_property
    def trained(self) -> Trained:
        lava = self.study.config.lava.model_copy(update={"seeds": self.tasml.seeds})
        return Trained(self.study, lava, self.dataset, self.learner or "ridge", self.shots)

    @cached_property
    def setup(self) -> dict[str, Component]:
        return self.trained.setup

    @cached_property
    def pretrained(self) -> Run:
        return self.trained.training(self.seed)

    def bank_source(self) -> Component:
        return self.setup["source"]

    def optimiser(self, rate: float) -> dict[str, Any]:
        return {"rate": rate}

    def signature(self) -> str:
        return "random_features"

    def stack(self) -> int:
        return STACK
