"""Choosing among trained models on validation tasks."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from metarepro.data.tasks.table import TableTasks
from metarepro.evidence.metrics import metric
from metarepro.progress import log
from metarepro.randomness import stream
from metarepro.runs.lava import Candidate
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import use_device
from metarepro.training.setup import VALIDATION_FILE, assemble, initial_params, load_params, read_validation


def unit_means(
    source: TableTasks, groups: list[np.ndarray], scores: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The independent units among `groups` of recipes, and the mean of each one's `scores`."""
    units, places, counts = np.unique(
        np.concatenate([source.units(recipes) for recipes in groups]), return_inverse=True, return_counts=True
    )
    values = np.concatenate([scores(recipes) for recipes in groups])
    totals = np.zeros((len(units), *values.shape[1:]))
    np.add.at(totals, places, values)
    return units, (totals.T / counts).T


class Opened:
    def __init__(self, candidate: Candidate) -> None:
        self.device = use_device("cpu")
        self.learner, self.source = assemble(candidate.setup, self.device)
        trained = candidate.trained
        self.folders = {seed: trained.folder_of(seed) if trained else None for seed in candidate.seeds}
        self.params = {
            seed: load_params(folder, seed, self.device) if folder else initial_params(self.learner, seed)
            for seed, folder in self.folders.items()
        }

    def scores(self, seed: int, recipes: np.ndarray) -> np.ndarray:
        return task_scores(self.learner, self.params[seed], self.source, recipes, self.device)

    def validation_errors(self, tasks: int) -> np.ndarray:
        """One for each seed. Lower is better, and a seed that diverged has an infinite one."""
        if isinstance(self.source, TableTasks):
            groups = self.source.held_out(tasks, "val")
            means = [unit_means(self.source, groups, partial(self.scores, seed))[1].mean() for seed in self.params]
        elif all(folder and (folder / VALIDATION_FILE).exists() for folder in self.folders.values()):
            means = [read_validation(folder)[seed] for seed, folder in self.folders.items() if folder]
        else:
            recipes = self.source.sample(stream("validation"), tasks, "val")
            means = [self.scores(seed, recipes).mean() for seed in self.params]
        errors = np.array(means) * -metric(self.source.metric).sign
        return np.where(np.isfinite(errors), errors, np.inf)


def best_on_validation(candidates: Sequence[Candidate], tasks: int) -> tuple[int, int]:
    """The candidate with the fewest diverged seeds and then the best mean, and its best seed."""
    if len(candidates) == 1 == len(candidates[0].seeds):
        return 0, candidates[0].seeds[0]
    errors = [Opened(candidate).validation_errors(tasks) for candidate in candidates]
    for index, by_seed in enumerate(errors):
        log.info("candidate %d: validation errors %s", index, by_seed)
    ranks = [(np.isinf(by_seed).sum(), by_seed[np.isfinite(by_seed)].sum()) for by_seed in errors]
    best = ranks.index(min(ranks))
    return best, candidates[best].seeds[int(errors[best].argmin())]
