"""The chain of runs behind one TASML cell: embeddings, pretraining, bank, weights, adaptation."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from metarepro.component import Component
from metarepro.config.schema import Tasml
from metarepro.experiments.cells import overridden
from metarepro.experiments.datasets import Data
from metarepro.experiments.regression_runs import STACK, Trained
from metarepro.experiments.study import Study
from metarepro.registry import LEARNERS, MLP, ON_EMBEDDINGS, RESIDUAL, SQUARED_ERROR
from metarepro.runs.features import Centre
from metarepro.runs.setup import Optimiser, Setup
from metarepro.runs.tasml import (
    Adapt,
    Adaptation,
    AdaptChosen,
    Choose,
    Conditioning,
    DrawBank,
    Objective,
    TaskWeights,
    tagged,
)
from metarepro.runs.training import Pretrain, Training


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
    def data(self) -> Data:
        return self.study.data[self.dataset]

    def place(self, method: str) -> dict[str, Any]:
        """`method` names the folder, with whatever else sets this chain apart."""
        marks = [method, self.learner, self.tasml.centre and "centred", self.random_start and "random_start"]
        marks += [self.selection == "released" and "released", self.loss != SQUARED_ERROR and self.loss.name]
        label = "-".join(mark for mark in marks if isinstance(mark, str) and mark)
        return {"dataset": self.data.label, "method": label, "device": self.study.config.device}

    @property
    def steps(self) -> int:
        built_in = self.data.built_in or ""
        return min(self.tasml.steps, self.tasml.step_limits.get(built_in, {}).get(self.shots, self.tasml.steps))

    def episodes(self, centre: bool) -> Component:
        store = self.data.embeddings(self.seed)
        settings = {"ways": self.tasml.ways, "shots": self.shots, "queries": self.tasml.queries}
        settings_with_store = {"store": Centre(store=store, dataset=self.data.label) if centre else store, **settings}
        return Component("metarepro.data.tasks.episodes", "Episodes", settings_with_store)

    @cached_property
    def setup(self) -> Setup:
        learner = LEARNERS["ridge"].with_options(penalty=self.tasml.ridge)
        if self.learner:
            learner = self.study.names.tasml_learners[self.learner]
            learner = ON_EMBEDDINGS.get(self.learner, learner).with_options(**learner.options)
        return {
            "source": self.episodes(self.tasml.centre),
            "model": RESIDUAL.with_options(context=100),
            "learner": learner,
            "loss": self.loss,
        }

    def optimiser(self, rate: float) -> Optimiser:
        return {"rate": rate, "weight_decay": self.tasml.weight_decay, "clip": self.tasml.clip}

    @cached_property
    def pretrained(self) -> Training:
        return Pretrain(
            setup=self.setup,
            optimiser=self.optimiser(self.tasml.pretrain_rate),
            batch=self.tasml.batch,
            steps=self.tasml.pretrain_steps,
            validation={"every": self.tasml.validate_every, "tasks": self.tasml.validation_tasks},
            covers=(self.seed,),
            **replace(self, selection="paper").place("" if self.learner else "ls"),
        )

    def bank_source(self) -> Component:
        # Recipes are row numbers, so centred embeddings share the bank and the targets of the plain ones.
        return self.episodes(centre=False)

    @cached_property
    def bank(self) -> DrawBank:
        return DrawBank(source=self.bank_source(), size=self.tasml.bank, seed=self.seed, dataset=self.data.label)

    def signature(self) -> str:
        return "support_and_query" if self.selection == "released" else "support"

    def targets(self, split: str) -> range:
        return range(self.tasml.targets if split == "test" else self.tasml.tuning_targets)

    def weights(self, split: str) -> TaskWeights:
        kernel = None if self.tasml.nearest else self.tasml.kernel
        return TaskWeights(
            source=self.setup["source"],
            bank=self.bank,
            signature=self.signature(),
            kernel=kernel.name if kernel else None,
            parameter=kernel.parameter if kernel and kernel.parameter != "median" else None,
            penalty=self.tasml.kernel_penalty if kernel else None,
            covers=tagged(split, self.targets(split)),
            dataset=self.data.label,
        )

    def stack(self) -> int:
        # A 640-wide network fills a core's cache alone.
        return 1

    def unconditional(self) -> Adaptation:
        return Adaptation(setup=self.setup, start=None if self.random_start else self.pretrained, seed=self.seed)

    def raw(self) -> Adaptation:
        return Adaptation(setup=self.setup | {"model": MLP.with_options(width=0, depth=0)}, start=None, seed=self.seed)

    def objective(self) -> Objective:
        tasml, optimiser = self.tasml, self.optimiser(self.tasml.rate)
        if self.selection == "released":
            optimiser["weight_decay"] = 0.0
        top_m = min(tasml.top_m, tasml.bank)
        return Objective(top_m=top_m, beta=tasml.beta, batch=tasml.batch, optimiser=optimiser, steps=self.steps)

    def conditional(self, split: str) -> Adaptation:
        conditioning = Conditioning(
            objective=self.objective(),
            bank=self.bank,
            weights=None if self.selection == "random" else self.weights(split),
            weighted=self.selection == "paper" and not self.tasml.nearest,
            stack=self.stack(),
        )
        return replace(self.unconditional(), conditioning=conditioning)

    def shares(self, adaptation: Adaptation, split: str) -> dict[str, Any]:
        return {"planned": len(self.targets(split)), "shards": self.tasml.shards if adaptation.conditioning else 1}

    def scored(self, adaptation: Adaptation, split: str, method: str = "") -> Adapt:
        place = self.place(method) | self.shares(adaptation, split)
        return Adapt(adaptation=adaptation, split=split, covers=tuple(self.targets(split)), **place)

    def options(self) -> list[Self]:
        """What tuning chooses from."""
        return [replace(self, tasml=overridden(self.tasml, candidate)) for candidate in self.tasml.candidates]

    def adaptation(self, conditional: bool, split: str) -> Adaptation:
        return self.conditional(split) if conditional else self.unconditional()

    def choice(self, conditional: bool) -> Choose:
        """The candidate, and the number of steps, that do best on validation targets."""
        shown, descriptions = None if conditional else {"centre", "ridge"}, []
        for candidate in self.tasml.candidates:
            changes = candidate.model_dump(exclude_none=True, exclude={"steps"}, include=shown)
            descriptions.append(", ".join(f"{key} {value}" for key, value in changes.items()) or "no change")
        method = "" if conditional else "ls"
        return Choose(
            trials=[option.scored(option.adaptation(conditional, "val"), "val", method) for option in self.options()],
            descriptions=descriptions,
            covers=(self.tasml.tuning_targets,),
            dataset=self.data.label,
            method=method or "tasml",
        )

    def tuned(self, conditional: bool) -> AdaptChosen:
        candidates = [option.adaptation(conditional, "test") for option in self.options()]
        return AdaptChosen(
            choice=self.choice(conditional),
            candidates=candidates,
            covers=tagged(self.tasml.tuning_targets, self.targets("test")),
            **self.place("tasml" if conditional else "ls") | self.shares(candidates[0], "test"),
        )


class RegressionChain(Chain):
    """TASML around a learner that was meta-trained as in LAVA's experiments."""

    @cached_property
    def trained(self) -> Trained:
        lava = self.study.config.lava.model_copy(update={"seeds": self.tasml.seeds})
        return Trained(self.study, lava, self.dataset, self.learner or "ridge", self.shots)

    @cached_property
    def setup(self) -> Setup:
        return self.trained.setup

    @cached_property
    def pretrained(self) -> Training:
        return self.trained.training()

    def bank_source(self) -> Component:
        return self.setup["source"]

    def optimiser(self, rate: float) -> Optimiser:
        return {"rate": rate}

    def signature(self) -> str:
        return "random_features"

    def stack(self) -> int:
        return STACK
