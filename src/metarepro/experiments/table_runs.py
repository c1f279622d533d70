"""The runs that score methods and the simple baselines on a user's table, one for each fold."""

from dataclasses import replace
from functools import lru_cache

from metarepro.data.stores.table import Table
from metarepro.data.stores.table_sequences import require_no_sequence
from metarepro.experiments.cells import Scores
from metarepro.experiments.datasets import Data
from metarepro.experiments.regression_runs import Trained
from metarepro.runs.lava import OnTable, ScoreBaselines, ScoreTable
from metarepro.store.index import Store

BASELINES = ["support_mean", "per_task_ridge", "pooled_linear", "pooled_mlp", "pooled_offset"]
IGNORES_SUPPORT = "no_adaptation"


@lru_cache(maxsize=1)
def require_order_if_stored(data: Data, store: Store) -> None:
    """Preparing a table asks for `order`. One that `order: random` or an earlier release prepared must ask as well."""
    if data.table and not data.table.order:
        for piece in store.stored(data.prepared)[0]:
            require_no_sequence(Table(piece.folder, 0))


def folds_of(trained: Trained) -> list[Trained]:
    require_order_if_stored(trained.data, trained.study.store)
    return [replace(trained, fold=fold) for fold in range(trained.data.folds or 1)]


def scoring(stage: type[OnTable], options: list[Trained], descriptions: list[str], split: str) -> OnTable:
    first = options[0]
    return stage(
        candidates=[option.candidate() for option in options],
        descriptions=descriptions,
        validation_tasks=first.lava.validation_tasks,
        tasks=first.tasks_in(split),
        split=split,
        **first.place,
    )


def method_scores(trained: Trained, split: str) -> list[Scores]:
    notes = list(trained.trials())
    return [Scores(scoring(ScoreTable, fold.alternatives(), notes, split)) for fold in folds_of(trained)]


def pooled_networks(trained: Trained) -> list[Trained]:
    """At the full rate, a network can overfit a small table before it is first validated."""
    return [replace(trained, method=IGNORES_SUPPORT).varied(rate=trained.lava.rate / divisor) for divisor in (1, 10)]


def baseline_scores(trained: Trained, name: str, split: str) -> list[Scores]:
    """`name` is one of BASELINES, or `best` for the one that validation tasks prefer."""
    return [
        Scores(scoring(ScoreBaselines, networks, [f"rate {one.lava.rate:g}" for one in networks], split), name)
        for networks in map(pooled_networks, folds_of(trained))
    ]
