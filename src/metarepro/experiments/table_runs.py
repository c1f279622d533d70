"""The runs that score methods and the simple baselines on a user's table, one for each fold."""

from dataclasses import replace
from functools import lru_cache

from metarepro.component import Component
from metarepro.data.stores.table import Table
from metarepro.data.stores.table_sequences import require_no_sequence
from metarepro.experiments.cells import Scores
from metarepro.experiments.datasets import Data
from metarepro.experiments.regression_runs import Trained
from metarepro.experiments.tuning import IGNORES_SUPPORT, alternatives
from metarepro.registry import FITTED, LINEAR
from metarepro.runs.lava import Candidate, FitBaseline, ScoreTable
from metarepro.runs.setup import Setup
from metarepro.store.index import Store

IN_OWN_FILE = ("mixed_effects", "per_task_gp", "boosted_trees")


@lru_cache(maxsize=1)
def require_order_if_stored(data: Data, store: Store) -> None:
    """Preparing a table asks for `order`. One that `order: random` or an earlier release prepared must ask as well."""
    if data.table and not data.table.order:
        for piece in store.stored(data.prepared)[0]:
            require_no_sequence(Table(piece.folder, 0))


def folds_of(trained: Trained) -> list[Trained]:
    require_order_if_stored(trained.data, trained.study.store)
    return [replace(trained, fold=fold) for fold in range(trained.data.folds or 1)]


def candidates(trained: Trained, baseline: str | None = None) -> dict[str, Candidate]:
    """What a row is chosen from on validation tasks: the method of `trained`, or else a baseline on its budget."""
    if not baseline:
        return {words: one.candidate() for words, one in alternatives(trained).items()}
    pooled = replace(trained, method=IGNORES_SUPPORT)
    if baseline not in FITTED:
        return candidates(pooled)
    networks = list(candidates(pooled).values()) if baseline == "pooled_offset" else []
    # One learner must run them all, so of several sizes the first is taken.
    networks = [one for one in networks if one.setup["model"] == networks[0].setup["model"]]
    # The other baselines use no network, and so their keys should not follow its size.
    model = networks[0].setup["model"] if networks else LINEAR
    setup: Setup = {**pooled.setup, "learner": FITTED[baseline], "model": model}
    fit = FitBaseline(
        setup=setup,
        fit=Component(f"metarepro.training.baselines.{baseline if baseline in IN_OWN_FILE else 'linear'}", baseline),
        networks=networks,
        seeds=list(trained.seeds),
        validation_tasks=trained.lava.validation_tasks,
        dataset=trained.data.label,
        method=baseline,
    )
    return {"": Candidate(setup, fit, list(trained.seeds))}


def table_scores(trained: Trained, baseline: str | None, split: str) -> list[Scores]:
    found = []
    for options in (candidates(fold, baseline) for fold in folds_of(trained)):
        run = ScoreTable(
            candidates=list(options.values()),
            descriptions=list(options),
            validation_tasks=trained.lava.validation_tasks,
            tasks=trained.tasks_in(split),
            split=split,
            dataset=trained.data.label,
            method=baseline or trained.method,
        )
        found.append(Scores(run, baseline or ""))
    return found
