"""LAVA's targets, as grids of cells."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from metarepro.config.schema import LavaGrid
from metarepro.experiments import published
from metarepro.experiments.cells import Cell, departures, overridden
from metarepro.experiments.regression_runs import Trained
from metarepro.experiments.study import Study
from metarepro.experiments.table_runs import BASELINES, IGNORES_SUPPORT, baseline_scores, method_scores
from metarepro.store.runs import Run

OUR_CHOICES = {
    "anil": "Ours: a linear layer comes before the head, so that features can be negative.",
    **dict.fromkeys(["llama", "vfml", "bmaml"], "Ours: it adapts the context; the paper does not say what."),
    "platipus": "Ours: the KL term is a mean over weights.",
}


def grid_of(study: Study, grid: LavaGrid, datasets: list[str]) -> Iterator[Trained]:
    lava = overridden(study.config.lava, grid)
    for dataset, method, shots in product(datasets, lava.methods, lava.shots):
        yield Trained(study, lava, dataset, method, shots)


def is_sine(study: Study, dataset: str) -> bool:
    return study.data[dataset].built_in == "sine"


def on_sine(study: Study, grid: LavaGrid) -> Iterator[Trained]:
    return grid_of(study, grid, [name for name in study.lava_datasets if is_sine(study, name)])


def cell(trained: Trained, runs: list[Run]) -> Cell:
    labels = {"dataset": trained.dataset, "method": trained.method, "shots": trained.shots}
    unit = "tasks" if trained.data.is_measured else "seeds"
    return Cell(labels, runs, trained.steps, unit, notes=list(trained.data.notes))  # type: ignore[arg-type]


def test_error(trained: Trained) -> Cell:
    runs = method_scores(trained) if trained.data.is_table else trained.measured("score", tasks=trained.lava.test_tasks)
    result = cell(trained, runs)
    options = trained.learner.options
    if options.get("learn_inner_rate"):
        result.notes.append("The inner rate α is learned, as in the authors' code.")
    elif options.get("inner_rate", 0.1) != 0.1:
        result.notes.append(f"The inner rate α is {options['inner_rate']:g}, not 0.1.")
    return result


def lava_sine(study: Study) -> Iterator[Cell]:
    for trained in on_sine(study, study.config.lava_sine):
        result = test_error(trained)
        result.paper = dict(zip(published.SINE_SHOTS, published.SINE.get(trained.method, []), strict=False)).get(
            trained.shots
        )
        if result.paper:
            keys = ["steps", "seeds", "queries", "batch", "rate", "width", "depth", "context"]
            result.notes += departures(trained.lava, study.paper.lava, keys)
            result.notes += filter(None, [OUR_CHOICES.get(trained.method)])
            if changed := study.config.lava.options.get(trained.method):
                result.notes.append(f"Options changed: {', '.join(f'{k} {v}' for k, v in changed.items())}.")
        yield result


def lava_noise(study: Study) -> Iterator[Cell]:
    grid = study.config.lava_noise
    for trained in on_sine(study, grid):
        runs = trained.measured("label_noise", support=grid.support, deviation=grid.deviation, tasks=grid.tasks)
        yield cell(trained, runs)


def lava_sine_fits(study: Study) -> Iterator[Cell]:
    grid = study.config.lava_sine_fits
    for trained in on_sine(study, grid):
        yield cell(trained, trained.measured("fits", examples=grid.examples))


def lava_variance(study: Study) -> Iterator[Cell]:
    grid = study.config.lava_variance
    for trained in on_sine(study, grid):
        yield cell(trained, trained.measured("variance", tasks=grid.tasks, resamples=grid.resamples))


def on_regression(study: Study) -> Iterator[Trained]:
    grid = study.config.lava_regression
    datasets = [name for name in study.lava_datasets if not is_sine(study, name)]
    methods = dict.fromkeys([*(grid.methods or study.config.lava.methods), IGNORES_SUPPORT])
    grid = grid.model_copy(update={"methods": list(methods)})
    return grid_of(study, grid, datasets if grid.datasets is None else grid.datasets)


def table_baselines(trained: Trained) -> Iterator[Cell]:
    for name in BASELINES:
        result = cell(trained, baseline_scores(trained, name))
        result.labels["method"] = name
        result.steps = trained.steps if name in ("pooled_mlp", "pooled_offset") else 0
        yield result


def lava_regression(study: Study) -> Iterator[Cell]:
    for trained in on_regression(study):
        if trained.data.is_table and trained.method == IGNORES_SUPPORT:
            yield from table_baselines(trained)
            continue
        result = test_error(trained)
        if trained.data.is_table:
            result.gains["gain"] = ("best", baseline_scores(trained, "best"))
        elif trained.method != IGNORES_SUPPORT:
            result.gains["gain"] = (IGNORES_SUPPORT, test_error(replace(trained, method=IGNORES_SUPPORT)).runs)
        yield result
