"""Choosing among trained models on validation tasks."""

import json
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from metarepro.data.tasks.table import TableTasks
from metarepro.evidence.metrics import metric
from metarepro.progress import log
from metarepro.randomness import stream
from metarepro.runs.lava import Candidate, FitBaseline
from metarepro.runs.setup import Trial, tried
from metarepro.runs.training import Training
from metarepro.store.scores import TRIALS_FILE
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import use_device
from metarepro.training.meta_training import with_trial
from metarepro.training.setup import VALIDATION_FILE, assemble, initial_params, load_params, read_validation


def unit_means(
    source: TableTasks, groups: list[np.ndarray], scores: Iterable[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The independent units among `groups` of recipes, and each one's mean of those groups' `scores`."""
    units, places, counts = np.unique(
        np.concatenate([source.units(recipes) for recipes in groups]), return_inverse=True, return_counts=True
    )
    values = np.concatenate(list(scores))
    totals = np.zeros((len(units), *values.shape[1:]))
    np.add.at(totals, places, values)
    return units, (totals.T / counts).T


def kept_trial(trained: Training | FitBaseline | None, seed: int) -> Trial | None:
    if not (isinstance(trained, Training) and trained.trials):
        return None
    return trained.trials[int(json.loads((trained.folder_of(seed) / TRIALS_FILE).read_text())[str(seed)])]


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
        self.trials = {seed: kept_trial(trained, seed) for seed in candidate.seeds}
        self.setups = {seed: tried(candidate.setup, trial) for seed, trial in self.trials.items()}
        self.learners = {seed: with_trial(self.learner, trial) for seed, trial in self.trials.items()}

    def scores(self, seed: int, recipes: np.ndarray) -> np.ndarray:
        return task_scores(self.learners[seed], self.params[seed], self.source, recipes, self.device)

    def validation_errors(self, tasks: int) -> np.ndarray:
        """One for each seed. Lower is better, and a seed that diverged has an infinite one."""
        if isinstance(self.source, TableTasks):
            groups = self.source.held_out(tasks, "val")
            means = [
                unit_means(self.source, groups, map(partial(self.scores, seed), groups))[1].mean()
                for seed in self.params
            ]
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
