"""TASML's targets, as grids of cells."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from typing import Any

from metarepro.component import Component
from metarepro.config.schema import Kernel, TasmlGrid
from metarepro.experiments import published
from metarepro.experiments.cells import Cell, departures, overridden
from metarepro.experiments.study import Study
from metarepro.experiments.tasml_runs import Chain, RegressionChain
from metarepro.store.runs import Run

METHODS: dict[str, Callable[[Chain], Run]] = {
    "raw": lambda chain: chain.scored(chain.raw()),
    "ls": lambda chain: chain.scored(chain.unconditional()),
    "ls_tuned": lambda chain: chain.tuned(conditional=False),
    "tasml": lambda chain: chain.scored(chain.conditional()),
    "tasml_tuned": lambda chain: chain.tuned(conditional=True),
    "tasml_random": lambda chain: chain.scored(replace(chain, selection="random").conditional()),
    "tasml_nearest": lambda chain: chain.scored(chain.varied(nearest=True).conditional()),
    "tasml_released": lambda chain: chain.scored(replace(chain, selection="released").conditional()),
}
PAPER_SETTINGS = [
    *("bank", "top_m", "beta", "steps", "rate", "kernel", "kernel_penalty", "nearest", "centre"),
    *("ridge", "batch", "queries", "pretrain_steps", "pretrain_rate", "weight_decay", "clip"),
]


def datasets_of(study: Study, grid: TasmlGrid) -> list[str]:
    return study.tasml_datasets if grid.datasets is None else grid.datasets


def chains(study: Study, grid: TasmlGrid) -> Iterator[Chain]:
    tasml = study.config.tasml
    tasml = overridden(tasml, TasmlGrid(shots=grid.shots, steps=grid.steps))
    for dataset, shots in product(datasets_of(study, grid), tasml.shots):
        if dataset in study.names.classification:
            yield Chain(study, tasml, dataset, shots, seed=0)


def over_seeds(chain: Chain, method: str) -> list[Run]:
    return [METHODS[method](replace(chain, seed=seed)) for seed in range(chain.tasml.seeds)]


def cell(chain: Chain, method: str, baseline: Chain | None = None, **swept: Any) -> Cell:
    """The gain is over the unconditional learner of `baseline`, which defaults to the chain's own."""
    unconditional = chain.learner or "ls"
    name = {"ls": unconditional, "tasml": f"tasml_{chain.learner}"}[method] if chain.learner else method
    result = Cell(
        {"dataset": chain.dataset, "method": name, "shots": chain.shots, **swept},
        over_seeds(chain, method),
        chain.steps,
        "seeds" if chain.tasml.seeds > 1 and not chain.study.data[chain.dataset].is_table else "tasks",
        notes=list(chain.study.data[chain.dataset].notes),
    )
    if method != "ls" or baseline:
        result.gains["gain"] = (unconditional, over_seeds(baseline or chain, "ls"))
    if method == "tasml_tuned":
        result.gains["tuned_gain"] = ("ls_tuned", over_seeds(chain, "ls_tuned"))
    if method == "tasml_released":
        result.notes.append("As in the authors' code, query images influence training: not a fair score.")
    return result


def beside_paper(result: Cell, chain: Chain, table: dict[str, dict[Any, published.Published]], key: Any) -> Cell:
    study = chain.study
    if chain.tasml.ways == 5 and (table is published.ACCURACY or chain.shots == 5):
        result.paper = table.get(study.data[chain.dataset].built_in or "", {}).get(key)
    if result.paper:
        result.notes += departures(chain.tasml, study.paper.tasml, PAPER_SETTINGS)
    return result


def compared(chain: Chain, methods: list[Any]) -> Iterator[Cell]:
    for method in methods:
        result = cell(chain, method)
        is_published = method in ("tasml", "tasml_released")
        yield beside_paper(result, chain, published.ACCURACY, chain.shots) if is_published else result


def around(chain: Chain, learners: list[str]) -> Iterator[Cell]:
    for learner, method in product(dict.fromkeys(learners), ["ls", "tasml"]):
        yield cell(replace(chain, learner=learner), method)


def tasml_accuracy(study: Study) -> Iterator[Cell]:
    for chain in chains(study, study.config.tasml_accuracy):
        yield from compared(chain, chain.tasml.methods)
        yield from around(chain, chain.tasml.learners)


def tasml_signature(study: Study) -> Iterator[Cell]:
    for chain in chains(study, study.config.tasml_signature):
        yield from compared(chain, ["ls", "tasml", "tasml_released"])


def tasml_top_m(study: Study) -> Iterator[Cell]:
    grid = study.config.tasml_top_m
    for chain in chains(study, grid):
        for top_m in dict.fromkeys(min(size, chain.tasml.bank) for size in grid.top_m):
            yield beside_paper(cell(chain.varied(top_m=top_m), "tasml", top_m=top_m), chain, published.TOP_M, top_m)


def tasml_beta(study: Study) -> Iterator[Cell]:
    grid = study.config.tasml_beta
    for chain, beta in product(chains(study, grid), grid.beta):
        result = cell(chain.varied(beta=beta), "tasml", beta_1=beta[0], beta_2=beta[1])
        yield beside_paper(result, chain, published.BETA, beta)


def tasml_kernels(study: Study) -> Iterator[Cell]:
    grid = study.config.tasml_kernels
    names = ("gaussian", "laplace", "linear")
    kernels = [Kernel(name=name, parameter=parameter) for name in names for parameter in getattr(grid, name)]  # type: ignore[arg-type]
    for chain, kernel in product(chains(study, grid), kernels):
        result = cell(chain.varied(kernel=kernel), "tasml", kernel=kernel.name, parameter=kernel.parameter)
        yield replace(result, curve=True)


def tasml_random_init(study: Study) -> Iterator[Cell]:
    grid = study.config.tasml_random_init
    for chain, start in product(chains(study, grid), ["pretrained", "random"]):
        started = replace(chain.varied(top_m=grid.top_m, step_limits={}), random_start=start == "random")
        yield replace(cell(started, "tasml", chain, start=start), curve=True)


def tasml_outer_loss(study: Study) -> Iterator[Cell]:
    grid = study.config.tasml_outer_loss
    for chain in chains(study, grid):
        yield from (cell(chain, method, outer_loss="least_squares") for method in ("ls", "tasml"))
        for scale, method in product(grid.logit_scales, ["ls", "tasml"]):
            loss = Component("metarepro.models.losses", "CrossEntropy", {"logit_scale": scale})
            yield cell(replace(chain, loss=loss), method, chain, outer_loss="cross_entropy", logit_scale=scale)


def with_learners(study: Study) -> Iterator[tuple[Chain, list[str]]]:
    grid, tasml = study.config.tasml_learners, study.config.tasml
    for chain in chains(study, grid):
        yield chain, grid.learners + tasml.learners
    on_pairs = overridden(tasml, TasmlGrid(steps=grid.steps)).model_copy(
        update={
            "kernel": Kernel(name="gaussian", parameter="median"),
            "kernel_penalty": grid.regression_penalty,
        }
    )
    for dataset, shots in product(datasets_of(study, grid), grid.regression_shots):
        if dataset in study.names.regression:
            yield RegressionChain(study, on_pairs, dataset, shots, seed=0), grid.regression_learners + tasml.learners


def tasml_learners(study: Study) -> Iterator[Cell]:
    for chain, learners in with_learners(study):
        yield from around(chain, learners)


def tasml_rate(study: Study) -> Iterator[Cell]:
    grid = study.config.tasml_rate
    if study.tasml_datasets:
        run = Run("rate", {"sizes": grid.bank, "seeds": grid.seeds, "targets": grid.targets})
        run = replace(run, memory_mb=1000 + 8 * max(grid.bank) ** 2 // 10**6)
        notes = ["Generated data: linear regression tasks in clusters, solved in closed form."]
        yield Cell({"dataset": "linear_clusters"}, [run], 0, "seeds", notes=notes)
