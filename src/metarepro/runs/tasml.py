"""The settings of the rules in `workflow/rules/tasml.smk`."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from metarepro.component import Component
from metarepro.runs.costs import task_seconds
from metarepro.runs.setup import Optimiser, Setup
from metarepro.runs.training import Training, shots_word, span
from metarepro.store.runs import Run, unkeyed, words

# A GPU trains this many targets together, and a CPU's stacks divide it. Shards are multiples of it.
TARGETS_AT_ONCE = 10
# From this many tasks on, the factorisation is worth several threads.
LARGE_BANK = 10_000
BANK_FILE = "train.npy"


@cache
def tagged(tag: int | str, targets: range | tuple[int, ...]) -> tuple[str, ...]:
    """Items such as 'test 000007', which sort in order."""
    return tuple(f"{tag} {target:06}" for target in targets)


def number_of(item: int | str) -> int:
    return item if isinstance(item, int) else int(item.split()[1])


def targets_tagged(tag: object, items: Iterable[int | str]) -> list[int]:
    return [number_of(item) for item in items if str(item).startswith(f"{tag} ")]


class FitMetric(Training):
    """Training in closed form, so with no steps. The learner's other parameters are those trained `beside` it."""

    stage, module = "fit_metric", "metarepro.stages.tasml.fit_metric"

    beside: Training | None = None

    def seconds(self, gpu: bool) -> float:
        return 2 + 0.03 * (self.validation["tasks"] if self.validation else 0)


class DrawBank(Run):
    stage, module = "draw_bank", "metarepro.stages.tasml.draw_bank"

    source: Component
    size: int
    seed: int

    def label(self) -> list[str]:
        return words(self.dataset, f"{self.source.options['shots']}shot", f"n{self.size}", f"seed{self.seed}")


class TaskWeights(Run):
    """It covers targets, tagged by split. Without a `kernel`, tasks are ranked by distance.

    `parameter` is the kernel's γ, σ or c. Without one, the median distance sets it.
    """

    stage, module = "task_weights", "metarepro.stages.tasml.task_weights"

    source: Component
    bank: DrawBank
    signature: str
    kernel: str | None = None
    parameter: float | None = None
    penalty: float | None = None
    target_ways: int | None = None

    @property
    def ranking(self) -> str:
        return "".join(words(self.kernel, self.parameter or "_median")) if self.kernel else "nearest"

    @property
    def solves(self) -> bool:
        """Whether it factorises an N × N matrix."""
        return self.kernel not in (None, "linear")

    def label(self) -> list[str]:
        return words(self.dataset, f"{self.source.options['shots']}shot", self.ranking, f"seed{self.bank.seed}")

    def seconds(self, gpu: bool) -> float:
        return 1 + 20 * self.bank.size / 30_000 + self.solves * 200 * (self.bank.size / 30_000) ** 3

    def memory_mb(self) -> int:
        return 1000 + self.bank.size * (32 * len(self.covers) + 8 * self.bank.size * self.solves) // 10**6

    def threads(self) -> int:
        return 8 if self.solves and self.bank.size >= LARGE_BANK else 1


@dataclass(frozen=True, kw_only=True)
class Objective:
    """TASML's (C.1) on the `top_m` tasks with the largest weights, and how it is minimised."""

    top_m: int
    beta: tuple[float, float]
    batch: int
    optimiser: Optimiser
    steps: int

    @property
    def drawn(self) -> int:
        """Related tasks a step. With β₁ = 0 they count for nothing, and one only keeps the batch from being empty."""
        return self.batch if self.beta[0] else 1


@dataclass(frozen=True, kw_only=True)
class Conditioning:
    """Without `weights`, each target gets tasks at random. On a CPU, `stack` targets train together."""

    objective: Objective
    bank: DrawBank
    weights: TaskWeights | None
    weighted: bool
    stack: int


@dataclass(frozen=True, kw_only=True)
class Adaptation:
    """Without `start`, θ starts at random. Without `conditioning`, it is scored as it is.

    Targets have `target_ways` classes, if those differ from the training tasks'.
    """

    setup: Setup
    start: Training | None
    seed: int
    conditioning: Conditioning | None = None
    target_ways: int | None = None

    def target_seconds(self, gpu: bool) -> float:
        objective = self.conditioning and self.conditioning.objective
        return ((objective.steps * objective.drawn if objective else 0) + 100) * task_seconds(self.setup, gpu)


class OverTargets(Run):
    """It covers targets, of which the config has `planned`, in up to `shards` folders."""

    item_column = "target"

    planned: int = unkeyed(1)
    shards: int = unkeyed(1)

    @property
    def targets(self) -> list[int]:
        return list(map(number_of, self.covers))

    def block(self, item: int | str) -> int:
        return number_of(item) // (TARGETS_AT_ONCE * -(-self.planned // (TARGETS_AT_ONCE * self.shards)))

    def share(self, seed: int) -> list[str]:
        return words(seed and f"seed{seed}", len(self.covers) < self.planned and span("target", (*self.targets,)))


class Adapt(OverTargets):
    stage, module = "adapt", "metarepro.stages.tasml.adapt"

    adaptation: Adaptation
    split: str

    def label(self) -> list[str]:
        tuning: list[object] = []
        if conditioning := self.adaptation.conditioning:
            objective, weights = conditioning.objective, conditioning.weights
            beta = f"b{words(objective.beta)[0]}"
            tuning = [f"m{objective.top_m}", beta, weights.ranking if weights else "random"]
        own = words(self.dataset, shots_word(self.adaptation.setup), *tuning, self.method)
        return own + words(self.split != "test" and self.split) + self.share(self.adaptation.seed)

    def seconds(self, gpu: bool) -> float:
        return 1 + len(self.covers) * self.adaptation.target_seconds(gpu)

    def uses_gpu(self) -> bool:
        return super().uses_gpu() and self.adaptation.conditioning is not None


class Choose(Run):
    """It covers one number: of the validation targets that the `trials` cover."""

    stage, module = "choose", "metarepro.stages.tasml.choose"

    trials: list[Adapt]
    descriptions: list[str]

    def label(self) -> list[str]:
        adaptation = self.trials[0].adaptation
        return words(self.dataset, shots_word(adaptation.setup), self.method, f"seed{adaptation.seed}")

    def block(self, item: int) -> int:
        return item


class AdaptChosen(OverTargets):
    """It covers test targets, tagged by the number of validation targets behind the `choice`."""

    stage, module = "adapt_chosen", "metarepro.stages.tasml.adapt_chosen"

    choice: Choose
    candidates: list[Adaptation]

    def label(self) -> list[str]:
        first = self.candidates[0]
        return words(self.dataset, shots_word(first.setup), self.method) + self.share(first.seed)

    def seconds(self, gpu: bool) -> float:
        return 1 + len(self.covers) * max(candidate.target_seconds(gpu) for candidate in self.candidates)

    def uses_gpu(self) -> bool:
        return super().uses_gpu() and self.candidates[0].conditioning is not None


class ExcessRisk(Run):
    """It covers seeds."""

    stage, module, item_column = "excess_risk", "metarepro.stages.tasml.excess_risk", "seed"

    sizes: list[int]
    targets: int

    def seconds(self, gpu: bool) -> float:
        return 1 + 4 * len(self.covers) * (max(self.sizes) / 8192) ** 3

    def memory_mb(self) -> int:
        return 1000 + 8 * max(self.sizes) ** 2 // 10**6
