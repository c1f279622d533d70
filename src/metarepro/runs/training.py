"""The settings of the two rules that meta-train: `pretrain` and `meta_train`."""

from pathlib import Path
from typing import Any

from metarepro.runs.costs import COMPILE_SECONDS, COMPILED_STEPS, EAGER_SECONDS, task_seconds, training_memory_mb
from metarepro.runs.setup import Optimiser, Setup, Trial, Validation
from metarepro.store.runs import Run, unkeyed, words


def span(noun: str, items: tuple[Any, ...]) -> str:
    """Such as seed2, or seeds0_4."""
    return f"{noun}{items[0]}" if len(items) == 1 else f"{noun}s{items[0]}_{items[-1]}"


def shots_word(setup: Setup) -> str:
    return f"{setup['source'].options['shots']}shot"


class Training(Run):
    """It covers seeds. Up to `stack` of them train together, each with all `trials`, and each keeps its best."""

    module = "metarepro.stages.meta_train"

    setup: Setup
    optimiser: Optimiser
    batch: int
    steps: int
    validation: Validation | None
    trials: list[Trial] | None = None
    stack: int = unkeyed(1)

    def label(self) -> list[str]:
        return words(self.dataset, self.method, shots_word(self.setup), span("seed", self.covers))

    def block(self, item: int) -> int:
        return item // self.stack

    def seconds(self, gpu: bool) -> float:
        tasks = self.steps * self.batch * len(self.covers) * len(self.trials or [None])
        overhead = COMPILE_SECONDS if self.steps >= COMPILED_STEPS else self.steps * EAGER_SECONDS
        return 1 + overhead + tasks * task_seconds(self.setup, gpu)

    def memory_mb(self) -> int:
        return training_memory_mb(self.setup)

    def folder_of(self, seed: int) -> Path:
        return self.piece_with(seed).folder


class Pretrain(Training):
    stage = "pretrain"


class MetaTrain(Training):
    stage = "meta_train"
