"""The cells that TASML's targets are made of."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from metarepro.config.schema import Kernel, TasmlGrid
from metarepro.experiments.cells import Cell, Published, Scores, departures, overridden
from metarepro.experiments.study import Study
from metarepro.experiments.tasml_runs import Chain, RegressionChain
from metarepro.store.runs import Run

METHODS: dict[str, Callable[[Chain, str], Run]] = {
    "raw": lambda chain, split: chain.scored(chain.raw(), split, "raw"),
    "ls": lambda chain, split: chain.scored(chain.unconditional(), split, "ls"),
    "ls_tuned": lambda chain, split: chain.tuned(conditional=False),
    "tasml": lambda chain, split: chain.scored(chain.conditional(split), split),
    "tasml_tuned": lambda chain, split: chain.tuned(conditional=True),
    "tasml_random": lambda chain, split: METHODS["tasml"](replace(chain, selection="random"), split),
    "tasml_nearest": lambda chain, split: METHODS["tasml"](chain.varied(nearest=True), split),
    "tasml_released": lambda chain, split: METHODS["tasml"](replace(chain, selection="released"), split),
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


def over_seeds(chain: Chain, method: str, split: str = "test") -> list[Scores]:
    if split == "val" and method.endswith("_tuned"):
        # It was chosen on those targets, which would flatter it.
        return []
    return [Scores(METHODS[method](replace(chain, seed=seed), split)) for seed in range(chain.tasml.seeds)]


def cell(chain: Chain, method: str, baseline: Chain | None = None, **swept: Any) -> Cell:
    """The gain is over the unconditional learner of `baseline`, which defaults to the chain's own."""
    unconditional = chain.learner or "ls"
    name = {"ls": unconditional, "tasml": f"tasml_{chain.learner}"}[method] if chain.learner else method
    result = Cell(
        {"dataset": chain.dataset, "method": name, "shots": chain.shots, **swept},
        partial(over_seeds, chain, method),
        chain.steps,
        "seeds" if chain.tasml.seeds > 1 and not chain.data.table else "tasks",
        notes=list(chain.data.notes),
        departures=departures(chain.tasml, chain.study.paper.tasml, PAPER_SETTINGS),
    )
    if method != "ls" or baseline:
        result.gains["gain"] = (unconditional, over_seeds(baseline or chain, "ls"))
    if method == "tasml_tuned":
        result.gains["tuned_gain"] = ("ls_tuned", over_seeds(chain, "ls_tuned"))
    if method == "tasml_released":
        result.notes.append("As in the authors' code, query images influence training: not a fair score.")
    return result


def published(study: Study, result: Cell, table: dict[str, dict[Any, Published]], key: Any) -> Published | None:
    """TASML's tables are all 5-way, and by built-in data set."""
    built_in = study.data[result.labels["dataset"]].built_in or ""
    return table.get(built_in, {}).get(key) if study.config.tasml.ways == 5 else None


def around(chain: Chain, learners: list[str]) -> Iterator[Cell]:
    for learner, method in product(dict.fromkeys(learners), ["ls", "tasml"]):
        yield cell(replace(chain, learner=learner), method)


def with_learners(study: Study) -> Iterator[tuple[Chain, list[str]]]:
    grid, tasml = study.config.section("tasml_learners"), study.config.tasml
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
