"""The chain of runs behind one TASML cell: embeddings, pretraining, bank, weights, adaptation."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from metarepro.component import Component
from metarepro.config.schema import Tasml
from metarepro.errors import InputError
from metarepro.experiments.cells import overridden
from metarepro.experiments.datasets import Data
from metarepro.experiments.regression_runs import RATE_FACTORS, STACK, Trained
from metarepro.experiments.study import Study
from metarepro.registry import (
    LEARNERS,
    LINEAR,
    LOGISTIC,
    ON_EMBEDDINGS,
    PROTONET,
    RESIDUAL,
    SQUARED_ERROR,
    WITH_METRIC,
    with_loss,
)
from metarepro.runs.features import Centre
from metarepro.runs.setup import Optimiser, Setup
from metarepro.runs.tasml import (
    Adapt,
    Adaptation,
    AdaptChosen,
    Choose,
    Conditioning,
    DrawBank,
    FitMetric,
    Objective,
    TaskWeights,
    tagged,
)
from metarepro.runs.training import Pretrain, Training

PENALTIES = (0.001, 0.01, 0.1, 1.0, 10.0)
# These learn a head for the training tasks' number of classes.
WITH_HEAD = LEARNERS.keys() - {"ridge"}


@dataclass(frozen=True)
class Chain:
    """`learner` None is LS Meta-Learn, and `loss` None the learner's own.

    `selection` is how a target's tasks are picked.
    """

    study: Study
    tasml: Tasml
    dataset: str
    shots: int
    seed: int
    learner: str | None = None
    loss: Component | None = None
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
        marks += [self.selection == "released" and "released", self.loss.name if self.loss else ""]
        label = "-".join(mark for mark in marks if isinstance(mark, str) and mark)
        config = self.study.config
        return {"dataset": self.data.label, "method": label, "device": config.device, "compile": config.compile}

    @property
    def steps(self) -> int:
        built_in = self.data.built_in or ""
        return min(self.tasml.steps, self.tasml.step_limits.get(built_in, {}).get(self.shots, self.tasml.steps))

    @property
    def has_metric(self) -> bool:
        """A plugin may have taken the name."""
        return self.study.names.tasml_learners.get(self.learner or "") in WITH_METRIC.values()

    @property
    def is_plda(self) -> bool:
        return self.has_metric and self.learner == "plda"

    def target_ways(self, split: str) -> int | None:
        """None where targets are like the training tasks, as those for validation always are."""
        ways = self.tasml.test_ways
        if split != "test" or ways in (None, self.tasml.ways) or isinstance(self, RegressionChain):
            return None
        if self.learner in WITH_HEAD:
            raise InputError(
                f"tasml.test_ways: {self.learner} learns a head for {self.tasml.ways} classes, so it cannot be tested "
                f"on {ways}. Leave it out, or set `tasml.ways` instead."
            )
        return ways

    def episodes(self, centre: bool) -> Component:
        store = self.data.embeddings(self.seed)
        settings = {"ways": self.tasml.ways, "shots": self.shots, "queries": self.tasml.queries}
        settings_with_store = {"store": Centre(store=store, dataset=self.data.label) if centre else store, **settings}
        return Component("metarepro.data.tasks.episodes", "Episodes", settings_with_store)

    @cached_property
    def setup(self) -> Setup:
        learner, loss = LEARNERS["ridge"].with_options(penalty=self.tasml.ridge), SQUARED_ERROR
        if self.learner:
            # TASML's own loss suits the built-in learners' rates. Other outputs on classes are taken for logits.
            default = "squared_error" if self.learner in LEARNERS else "cross_entropy"
            learner, loss = with_loss(self.study.names.tasml_learners[self.learner], default)
            learner = ON_EMBEDDINGS.get(self.learner, learner).with_options(**learner.options)
        return {
            "source": self.episodes(self.tasml.centre or self.has_metric or learner.name == PROTONET.name),
            "model": LINEAR if self.is_plda else RESIDUAL.with_options(context=100),
            "learner": learner,
            "loss": self.loss or loss,
        }

    def optimiser(self, rate: float) -> Optimiser:
        return {"rate": rate, "weight_decay": self.tasml.weight_decay, "clip": self.tasml.clip}

    @cached_property
    def pretrained(self) -> Training:
        if self.has_metric:
            protonet = self.setup | {"learner": with_loss(PROTONET, "cross_entropy")[0]}
            return FitMetric(
                beside=None if self.is_plda else self.pretraining(protonet, replace(self, learner="protonet")),
                setup=self.setup,
                optimiser={"rate": 0},
                batch=0,
                steps=0,
                validation={"every": 1, "tasks": self.tasml.validation_tasks},
                covers=(self.seed,),
                dataset=self.data.label,
            )
        return self.pretraining(self.setup, self)

    def pretraining(self, setup: Setup, named_as: Self) -> Pretrain:
        return Pretrain(
            setup=setup,
            optimiser=self.optimiser(self.tasml.pretrain_rate),
            batch=self.tasml.batch,
            steps=self.tasml.pretrain_steps,
            validation={"every": self.tasml.validate_every, "tasks": self.tasml.validation_tasks},
            covers=(self.seed,),
            **replace(named_as, selection="paper").place("" if self.learner else "ls"),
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
            target_ways=self.target_ways(split),
            covers=tagged(split, self.targets(split)),
            dataset=self.data.label,
        )

    def stack(self) -> int:
        # A 640-wide network fills a core's cache alone.
        return 1

    def unconditional(self) -> Adaptation:
        return Adaptation(setup=self.setup, start=None if self.random_start else self.pretrained, seed=self.seed)

    def fitted(self, learner: Component, centre: bool) -> Adaptation:
        """A rule that needs no training, on the embeddings as they are."""
        setup = Setup(source=self.episodes(centre), model=LINEAR, learner=learner, loss=SQUARED_ERROR)
        return Adaptation(setup=setup, start=None, seed=self.seed)

    def raw(self) -> Adaptation:
        return self.fitted(self.setup["learner"], self.tasml.centre)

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
        adaptation = replace(adaptation, target_ways=self.target_ways(split))
        return Adapt(adaptation=adaptation, split=split, covers=tuple(self.targets(split)), **place)

    def options(self) -> list[Self]:
        """What tuning chooses from."""
        return [replace(self, tasml=overridden(self.tasml, one), learner=one.learner) for one in self.tasml.candidates]

    def trials(self, method: str, split: str) -> list[tuple[str, Adaptation]]:
        """What a tuned method chooses from on validation targets, each with its description."""
        if method == "logistic":
            return [(f"penalty {one:g}", self.fitted(LOGISTIC.with_options(penalty=one), True)) for one in PENALTIES]
        if method == "protonet":
            # As many trials as the rows that it is set against.
            count = len(self.tasml.candidates) if {"tasml_tuned", "ls_tuned"} & set(self.tasml.methods) else 1
            rates = [self.tasml.pretrain_rate * factor for factor in RATE_FACTORS[:count]]
            chain = replace(self, learner=method)
            return [(f"rate {rate:g}", chain.varied(pretrain_rate=rate).unconditional()) for rate in rates]
        shown, found = None if method == "tasml" else {"learner", "centre", "ridge"}, []
        for candidate, option in zip(self.tasml.candidates, self.options(), strict=True):
            changes = candidate.model_dump(exclude_none=True, exclude={"steps"}, include=shown)
            description = ", ".join(f"{key} {value}" for key, value in changes.items()) or "no change"
            found.append((description, option.conditional(split) if method == "tasml" else option.unconditional()))
        return found

    def choice(self, method: str) -> Choose:
        """The trial, and the number of steps, that do best on validation targets."""
        trials = self.trials(method, "val")
        return Choose(
            trials=[self.scored(trial, "val", "" if method == "tasml" else method) for _, trial in trials],
            descriptions=[description for description, _ in trials],
            covers=(self.tasml.tuning_targets,),
            dataset=self.data.label,
            method=method,
        )

    def tuned(self, method: str) -> AdaptChosen:
        candidates = [replace(trial, target_ways=self.target_ways("test")) for _, trial in self.trials(method, "test")]
        return AdaptChosen(
            choice=self.choice(method),
            candidates=candidates,
            covers=tagged(self.tasml.tuning_targets, self.targets("test")),
            **self.place(method) | self.shares(candidates[0], "test"),
        )

    def training_tasks(self) -> int:
        """Of pretraining. The steps on each target are part of adapting to it."""
        return self.tasml.pretrain_steps * self.tasml.batch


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

    def training_tasks(self) -> int:
        return self.trained.budget().tasks
