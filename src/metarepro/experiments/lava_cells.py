"""The cells that LAVA's regression targets are made of."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, Literal

from metarepro.config.schema import LavaGrid
from metarepro.experiments.cells import Cell, Scores, overridden
from metarepro.experiments.regression_runs import Trained
from metarepro.experiments.study import Study
from metarepro.experiments.table_runs import table_scores
from metarepro.experiments.tuning import IGNORES_SUPPORT, trial_count
from metarepro.runs.lava import Measurement


def grid_of(study: Study, grid: LavaGrid, datasets: list[str]) -> Iterator[Trained]:
    lava = overridden(study.config.lava, grid)
    for dataset, method, shots in product(datasets, lava.methods, lava.shots):
        yield Trained(study, lava, dataset, method, shots)


def is_sine(study: Study, dataset: str) -> bool:
    return study.data[dataset].built_in == "sine"


def on_sine(study: Study, grid: LavaGrid) -> Iterator[Trained]:
    return grid_of(study, grid, [name for name in study.lava_datasets if is_sine(study, name)])


def cell(trained: Trained, scores: Callable[[str], list[Scores]]) -> Cell:
    labels = {"dataset": trained.dataset, "method": trained.method, "shots": trained.shots}
    unit: Literal["tasks", "seeds"] = "tasks" if trained.data.is_measured else "seeds"
    table = trained.data.prepared if trained.data.table else None
    own = [] if trained.lava.network == "mlp" else [f"The network is {trained.lava.network}."]
    return Cell(labels, scores, trained.steps, unit, trained.budget(), table=table, notes=[*trained.data.notes, *own])


def measured(trained: Trained, stage: type[Measurement], **settings: Any) -> Cell:
    scores = trained.measured(stage, **settings)
    return cell(trained, lambda split: scores)


def error_cell(trained: Trained) -> Cell:
    result = cell(trained, partial(table_scores, trained, None) if trained.data.table else trained.scored)
    result.budget = trained.budget()._replace(trials=trial_count(trained))
    options = trained.learner.options
    if trained.data.table:
        return result
    if options.get("learn_inner_rate"):
        result.notes.append("The inner rate α is learned, as in the authors' code.")
    elif options.get("inner_rate", 0.1) != 0.1:
        result.notes.append(f"The inner rate α is {options['inner_rate']:g}, not 0.1.")
    return result


def on_regression(study: Study) -> Iterator[Trained]:
    grid = study.config.section("lava_regression")
    datasets = [name for name in study.lava_datasets if not is_sine(study, name)]
    for dataset in datasets if grid.datasets is None else grid.datasets:
        lava, data, on_tables = overridden(study.config.lava, grid), study.data[dataset], study.config.lava_tables
        if data.table:
            steps = on_tables.steps and on_tables.steps * data.size_factor
            lava = overridden(lava, on_tables.model_copy(update={"steps": steps}))
        for method, shots in product(dict.fromkeys([*lava.methods, IGNORES_SUPPORT]), lava.shots):
            yield Trained(study, lava, dataset, method, shots)
