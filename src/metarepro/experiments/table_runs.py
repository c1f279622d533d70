"""The runs that score methods and the simple baselines on a user's table, one for each fold."""

from dataclasses import replace
from typing import Any

from metarepro.experiments.regression_runs import Trained
from metarepro.store.runs import Run

BASELINES = ["support_mean", "per_task_ridge", "pooled_linear", "pooled_mlp", "pooled_offset"]
IGNORES_SUPPORT = "no_adaptation"


def folds_of(trained: Trained) -> list[Trained]:
    return [replace(trained, fold=fold) for fold in range(trained.data.entry.folds or 1)]


def scoring(stage: str, trained: Trained, product: str = "", **settings: Any) -> Run:
    episodes = {"validation_tasks": trained.lava.validation_tasks, "tasks": trained.lava.test_tasks}
    return Run(stage, settings | episodes, label=trained.label, product=product)


def method_scores(trained: Trained) -> list[Run]:
    runs = []
    for fold in folds_of(trained):
        options = fold.alternatives()
        sizes = [str(option.lava.context) for option in options]
        notes = [f"Context size {size}, chosen on validation tasks from {', '.join(sizes)}." for size in sizes]
        candidates = [option.candidate() for option in options]
        runs.append(scoring("score_table", fold, candidates=candidates, notes=notes if len(options) > 1 else [""]))
    return runs


def pooled_networks(trained: Trained) -> list[Trained]:
    """At the full rate, a network can overfit a small table before it is first validated."""
    return [replace(trained, method=IGNORES_SUPPORT).varied(rate=trained.lava.rate / divisor) for divisor in (1, 10)]


def baseline_scores(trained: Trained, name: str) -> list[Run]:
    """`name` is one of BASELINES, or `best` for the one that validation tasks prefer."""
    runs = []
    for networks in map(pooled_networks, folds_of(trained)):
        candidates, rates = [one.candidate() for one in networks], [f"rate {one.lava.rate:g}" for one in networks]
        runs.append(scoring("baselines", networks[0], name, networks=candidates, descriptions=rates))
    return runs
