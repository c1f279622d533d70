"""The cells that LAVA's regression targets are made of."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any, Literal

from metarepro.config.schema import LavaGrid
from metarepro.experiments.cells import Cell, Scores, overridden
from metarepro.experiments.regression_runs import Trained
from metarepro.experiments.study import Study
from metarepro.experiments.table_runs import IGNORES_SUPPORT, method_scores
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
    return Cell(labels, scores, trained.steps, unit, trained.budget(), notes=list(trained.data.notes))


def measured(trained: Trained, stage: type[Measurement], **settings: Any) -> Cell:
    scores = trained.measured(stage, **settings)
    return cell(trained, lambda split: scores)


def error_cell(trained: Trained) -> Cell:
    result = cell(trained, partial(method_scores, trained) if trained.data.table else trained.scored)
    options = trained.learner.options
    if options.get("learn_inner_rate"):
        result.notes.append("The inner rate α is learned, as in the authors' code.")
    elif options.get("inner_rate", 0.1) != 0.1:
        result.notes.append(f"The inner rate α is {options['inner_rate']:g}, not 0.1.")
    return result


def on_regression(study: Study) -> Iterator[Trained]:
    grid = study.config.section("lava_regression")
    datasets = [name for name in study.lava_datasets if not is_sine(study, name)]
    methods = dict.fromkeys([*(grid.methods or study.config.lava.methods), IGNORES_SUPPORT])
    grid = grid.model_copy(update={"methods": list(methods)})
    return grid_of(study, grid, datasets if grid.datasets is None else grid.datasets)
