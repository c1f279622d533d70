"""One row's predictions and errors on the test episodes of a table, with the setting that validation tasks prefer."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from metarepro.data.tasks.table import TableTasks
from metarepro.networks.seeding import seeded
from metarepro.runs.lava import FitBaseline, ScoreTable
from metarepro.store.notes import read_notes
from metarepro.store.scores import PREDICTIONS_FILE, write_scores
from metarepro.tensors import Tasks
from metarepro.training.calibration import USUAL_LEVEL, at_level, factors, validation_episodes
from metarepro.training.selection import Opened, best_on_validation, unit_means

MEASURES = ("value", "mae", "coverage", "width", "variance")


def predicted(model: Opened, seed: int, factor: Tensor, tasks: Tasks) -> Tensor:
    """(tasks, queries, outputs, 3): the truth, the prediction and half the interval, all scaled."""
    learner, (x, y) = model.learners[seed], tasks.query
    adapted = learner.adapt(model.params[seed], tasks.support)
    return torch.stack(
        [y, learner.predict(adapted, x).to(y.dtype), (learner.spread(adapted, x) * factor).expand_as(y)], -1
    )


def measures(source: TableTasks, centre: np.ndarray, found: np.ndarray) -> np.ndarray:
    """MEASURES for each episode, in the user's units."""
    y, prediction, half = np.moveaxis(found * source.variances.sqrt().numpy()[:, None], -1, 0)
    errors = np.abs(prediction - y)
    return np.stack([one.mean((1, 2)) for one in (errors**2, errors, errors <= half, 2 * half, (y - centre) ** 2)], 1)


def chosen_settings(run: ScoreTable, best: int, model: Opened, seed: int) -> str:
    trained, trial = run.candidates[best].trained, model.trials[seed]
    stacked = (
        [f"{name} {value:.3g}" for name, value in (trial["optimiser"] | trial["learner"]).items()] if trial else []
    )
    fitted = read_notes(trained.folder) if isinstance(trained, FitBaseline) else []
    return ", ".join(filter(None, [run.descriptions[best], *stacked, *fitted]))


@torch.no_grad()
@seeded("scores")
def score_table(run: ScoreTable) -> None:
    best = best_on_validation(run.candidates, run.validation_tasks)[0] if len(run.candidates) > 1 else 0
    model = Opened(run.candidates[best])
    source = model.source
    assert isinstance(source, TableTasks)
    groups, checks = source.held_out(run.tasks, run.split), validation_episodes(source, run.validation_tasks)
    errors, centre = model.validation_errors(run.validation_tasks), source.held_out_mean(run.split)
    kept = []

    def rows() -> Iterator[dict[str, Any]]:
        for seed, params in model.params.items():
            factor = at_level(factors(model.learners[seed], params, source, checks, source.support_size), USUAL_LEVEL)
            found = [source.map_recipes(partial(predicted, model, seed, factor), recipes) for recipes in groups]
            kept.append(np.concatenate([one[..., 1:].reshape(-1, source.outputs, 2) for one in found]))
            shared = {
                "metric": source.metric,
                "validation": errors.mean(),
                "chosen": chosen_settings(run, best, model, seed),
            }
            by_episode = [measures(source, centre, one) for one in found]
            for task, values in zip(*unit_means(source, groups, by_episode), strict=True):
                yield {"seed": seed, "task": task} | shared | dict(zip(MEASURES, values, strict=True))

    write_scores(run.folder, rows())
    np.savez(
        run.folder / PREDICTIONS_FILE,
        rows=np.concatenate([recipes.ravel() for recipes in groups]),
        sizes=np.concatenate([np.full(len(recipes), recipes.shape[1]) for recipes in groups]),
        seeds=list(model.params),
        scaled=np.stack(kept),
    )
