"""The settings of the rules in `workflow/rules/lava.smk` that measure what `meta_train` made."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from metarepro.component import Component
from metarepro.runs.costs import COMPILE_SECONDS, COMPILED_STEPS, task_seconds, training_memory_mb
from metarepro.runs.setup import Setup
from metarepro.runs.training import Training, shots_word, span
from metarepro.store.runs import Run, unkeyed, words

TIMED_ROUNDS = 10
# Whole blocks of the loop, so that every round pays the same share of drawing tasks.
MOST_STEPS_A_ROUND = 200


class Measurement(Run):
    """It covers seeds."""

    item_column = "seed"

    trained: Training

    def label(self) -> list[str]:
        return words(self.dataset, self.method, shots_word(self.trained.setup), span("seed", self.covers))

    def block(self, item: int) -> int:
        return self.trained.block(item)


class Scoring(Measurement):
    tasks: int
    split: str

    def label(self) -> list[str]:
        return super().label() + words(self.split != "test" and self.split)

    def seconds(self, gpu: bool) -> float:
        return 0.5 + len(self.covers) * self.tasks * task_seconds(self.trained.setup, gpu) * (20 if gpu else 2)


class Score(Scoring):
    stage, module = "score", "metarepro.stages.lava.score"


class ScoreImages(Scoring):
    stage, module = "score_images", "metarepro.stages.lava.score_images"

    def memory_mb(self) -> int:
        return training_memory_mb(self.trained.setup)


class LabelNoise(Measurement):
    stage, module = "label_noise", "metarepro.stages.lava.label_noise"

    support: list[int]
    deviation: float
    tasks: int


class Fits(Measurement):
    stage, module = "fits", "metarepro.stages.lava.fits"

    examples: int


class Variance(Measurement):
    stage, module = "variance", "metarepro.stages.lava.variance"

    tasks: int
    resamples: int


@dataclass(frozen=True)
class Candidate:
    """One setting of a method, for validation tasks to judge over all its `seeds`. It may need no training."""

    setup: Setup
    trained: "Training | FitBaseline | None"
    seeds: list[int]


def place_on_table(run: Run, setup: Setup) -> list[str]:
    fold = setup["source"].options["fold"]
    return words(run.dataset, run.method, shots_word(setup), fold and f"fold{fold}")


class FitBaseline(Run):
    """`networks` were trained without adapting. Its note says what validation tasks chose."""

    stage, module = "fit_baseline", "metarepro.stages.lava.fit_baseline"

    setup: Setup
    fit: Component
    networks: list[Candidate]
    seeds: list[int]
    validation_tasks: int

    def label(self) -> list[str]:
        return place_on_table(self, self.setup)

    def seconds(self, gpu: bool) -> float:
        return {"boosted_trees": 10, "per_task_gp": 3}.get(self.fit.name, 1)

    def memory_mb(self) -> int:
        return 2000

    def folder_of(self, seed: int) -> Path:
        return self.folder


class ScoreTable(Run):
    """`descriptions` has the words for each candidate's settings."""

    stage, module = "score_table", "metarepro.stages.lava.score_table"

    candidates: list[Candidate]
    descriptions: list[str]
    validation_tasks: int
    tasks: int
    split: str

    def label(self) -> list[str]:
        return place_on_table(self, self.candidates[0].setup) + words(self.split != "test" and self.split)


class TimeSteps(Run):
    """A contender is its labels and its setup. `steps` is the length of its training, which decides on compiling."""

    stage, module = "time_steps", "metarepro.stages.lava.time_steps"

    contenders: list[tuple[dict[str, Any], Setup]]
    rate: float
    batch: int
    steps: int
    seeds: list[int]
    # `cpu` or `cuda`. Unlike other numbers, times are the device's own.
    timed_on: str
    degree: int = unkeyed(0)

    @property
    def steps_a_round(self) -> int:
        return max(1, min(MOST_STEPS_A_ROUND, self.steps // TIMED_ROUNDS))

    def label(self) -> list[str]:
        return words(f"degree{self.degree}", shots_word(self.contenders[0][1]), self.timed_on)

    def seconds(self, gpu: bool) -> float:
        tasks = (TIMED_ROUNDS + 1) * self.steps_a_round * self.batch * len(self.seeds)
        compiling = COMPILE_SECONDS / 3 * (self.steps >= COMPILED_STEPS)
        return 1 + sum(compiling + tasks * task_seconds(setup, gpu) for _, setup in self.contenders)

    def uses_gpu(self) -> bool:
        return self.timed_on == "cuda"
