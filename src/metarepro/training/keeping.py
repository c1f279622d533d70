"""Which parameters a training run keeps, and when it has stopped improving."""

import math
from typing import Any

from metarepro.tensors import Params


class Keeper:
    """All that it knows is in `memory`, which a checkpoint saves. Errors are infinite where there is no validation."""

    def __init__(self, memory: dict[str, Any], trials: int, patience: int | None) -> None:
        self.trials, self.patience = trials, patience
        # By seed and trial: the error, the parameters, and how many offers have come since.
        self.kept: dict[tuple[int, int], tuple[float, Params, int]] = memory.setdefault("kept", {})

    def offer(self, seed: int, trial: int, error: float, params: Params, has_diverged: bool) -> None:
        least, kept, waited = self.kept.get((seed, trial), (math.inf, params, 0))
        if has_diverged:
            self.kept[seed, trial] = math.inf, params, waited + 1
        elif error < least or not least < math.inf:
            self.kept[seed, trial] = error, params, 0
        else:
            self.kept[seed, trial] = least, kept, waited + 1

    def has_stopped(self, seed: int) -> bool:
        waits = (self.kept[seed, trial][2] if (seed, trial) in self.kept else 0 for trial in range(self.trials))
        return self.patience is not None and min(waits) >= self.patience

    def best(self, seed: int) -> tuple[int, float, Params]:
        """The trial, its error and its parameters."""
        errors = [self.kept[seed, trial][0] for trial in range(self.trials)]
        trial = min(range(self.trials), key=lambda trial: errors[trial] if errors[trial] < math.inf else math.inf)
        return trial, errors[trial], self.kept[seed, trial][1]
