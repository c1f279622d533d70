"""Tune the simple baselines on validation tasks, and score them on the test episodes of every other method.

Each leaves its scores in a folder of its name. The one that was best on validation also leaves them in `best`.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from metarepro.data.tasks.table import TableTasks
from metarepro.progress import log
from metarepro.runs.lava import ScoreBaselines
from metarepro.store.scores import write_scores
from metarepro.tensors import Tasks
from metarepro.training import baselines
from metarepro.training.selection import Opened, unit_means

Predictor = Callable[[Tasks], Tensor]


class Baseline(NamedTuple):
    """`by_seed` holds one predictor for all seeds, or one for each. `settings` describes each of its predictions."""

    by_seed: list[Predictor]
    settings: list[str]


def contenders(source: TableTasks, networks: list[Opened], descriptions: list[str]) -> dict[str, Baseline]:
    linear = baselines.pooled_linear(source)
    neural: list[list[baselines.Pooled]] = [
        [partial(network.learner.predict, network.params[seed]) for network in networks] for seed in networks[0].params
    ]
    penalties = [f"penalty {penalty:.2g}" for penalty in baselines.POOLED_PENALTIES]
    bases = [f"pooled_linear with {text}" for text in penalties] + [f"pooled_mlp with {text}" for text in descriptions]
    return {
        "support_mean": Baseline([baselines.support_mean], [""]),
        "per_task_ridge": Baseline(
            [baselines.per_task_ridge], [f"penalty {value:.2g}" for value in baselines.PENALTIES]
        ),
        "pooled_linear": Baseline([partial(baselines.unadapted, linear)], penalties),
        "pooled_mlp": Baseline([partial(baselines.unadapted, models) for models in neural], descriptions),
        "pooled_offset": Baseline(
            [partial(baselines.pooled_offset, linear + models) for models in neural],
            [f"{base}, and {share:.1f} of its offset" for base in bases for share in baselines.SHRINKAGES],
        ),
    }


@torch.no_grad()
def score_baselines(run: ScoreBaselines) -> None:
    opened, out = list(map(Opened, run.candidates)), run.folder
    source, seeds = opened[0].source, list(opened[0].params)
    assert isinstance(source, TableTasks)
    validation, test = source.held_out(run.validation_tasks, "val"), source.held_out(run.tasks, run.split)

    def errors(predict: Predictor, settings: int | slice, recipes: np.ndarray) -> np.ndarray:
        def scored(tasks: Tasks) -> Tensor:
            return source.score(predict(tasks)[settings], tasks.query.y).movedim(-1, 0)

        return source.map_tasks(scored, torch.from_numpy(recipes)).numpy()

    results = {}
    for name, (by_seed, settings) in contenders(source, opened, run.descriptions).items():
        means = np.mean(
            [unit_means(source, validation, partial(errors, one, slice(None)))[1] for one in by_seed], (0, 1)
        )
        means[~np.isfinite(means)] = np.inf
        best = int(means.argmin())
        log.info("%s: validation mse %.4g %s", name, means[best], settings[best])
        note = settings[best] and f"Chosen on validation tasks for {name}: {settings[best]}."
        scores = [unit_means(source, test, partial(errors, one, best)) for one in by_seed]
        rows = [
            {"seed": seed, "task": task, "metric": source.metric, "value": value, "note": note}
            for index, seed in enumerate(seeds)
            for task, value in zip(*scores[index % len(scores)], strict=True)
        ]
        results[name] = means[best], rows
    winner = min(results, key=lambda name: results[name][0])
    results["best"] = results[winner][0], [row | {"baseline": winner} for row in results[winner][1]]
    for name, (_, rows) in results.items():
        (out / name).mkdir(exist_ok=True)
        write_scores(out / name, rows)
