"""The cells that TASML's targets are made of."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

from metarepro.config.schema import Kernel, TasmlGrid
from metarepro.experiments.cells import Budget, Cell, Episodes, Published, Scores, departures, overridden
from metarepro.experiments.study import Study
from metarepro.experiments.tasml_runs import WITH_HEAD, Chain, RegressionChain
from metarepro.registry import CENTROID, PROTONET
from metarepro.runs.tasml import Adapt, AdaptChosen

METHODS: dict[str, Callable[[Chain, str], Adapt | AdaptChosen]] = {
    "raw": lambda chain, split: chain.scored(chain.raw(), split, "raw"),
    "centroid": lambda chain, split: chain.scored(chain.fitted(CENTROID, centre=True), split, "centroid"),
    "logistic": lambda chain, split: chain.tuned("logistic"),
    "protonet": lambda chain, split: chain.tuned("protonet"),
    "ls": lambda chain, split: chain.scored(chain.unconditional(), split, "ls"),
    "ls_tuned": lambda chain, split: chain.tuned("ls"),
    "tasml": lambda chain, split: chain.scored(chain.conditional(split), split),
    "tasml_tuned": lambda chain, split: chain.tuned("tasml"),
    "tasml_random": lambda chain, split: METHODS["tasml"](replace(chain, selection="random"), split),
    "tasml_nearest": lambda chain, split: METHODS["tasml"](chain.varied(nearest=True), split),
    "tasml_released": lambda chain, split: METHODS["tasml"](replace(chain, selection="released"), split),
}
FITTED = ("raw", "centroid", "logistic")
SIMPLE = ("centroid", "logistic", "protonet")
TUNED = ("logistic", "protonet", "ls_tuned", "tasml_tuned")
PAPER_SETTINGS = {
    **{"bank": 30_000, "top_m": 500, "beta": (1, 1), "steps": 300, "rate": 1e-4},
    **{"kernel": Kernel(name="gaussian", parameter=50), "kernel_penalty": 1e-8, "nearest": False, "centre": False},
    **{"ridge": 0.1, "batch": 12, "queries": 15, "pretrain_steps": 4000, "pretrain_rate": 1e-4},
    **{"weight_decay": 1e-6, "clip": 0.1},
}


def datasets_of(study: Study, grid: TasmlGrid) -> list[str]:
    return study.tasml_datasets if grid.datasets is None else grid.datasets


def chains(study: Study, grid: TasmlGrid) -> Iterator[Chain]:
    tasml = study.config.tasml
    tasml = overridden(tasml, TasmlGrid(shots=grid.shots, steps=grid.steps))
    for dataset, shots in product(datasets_of(study, grid), tasml.shots):
        if dataset in study.names.classification:
            chain = Chain(study, tasml, dataset, shots, seed=0)
            if chain.data.trains:
                yield chain
            elif grid is study.config.section("tasml_accuracy") and "raw" in tasml.methods:
                yield chain.varied(methods=["raw"], learners=[], centre=False, seeds=1)


def over_seeds(chain: Chain, method: str, split: str = "test") -> list[Scores]:
    if split == "val" and method in TUNED:
        # It was chosen on those targets, which would flatter it.
        return []
    return [Scores(METHODS[method](replace(chain, seed=seed), split)) for seed in range(chain.tasml.seeds)]


def budget(chain: Chain, method: str) -> Budget | None:
    if method in FITTED or (chain.is_plda and method == "ls"):
        return None
    trials = len(chain.trials(method.removesuffix("_tuned"), "val")) if method in TUNED else 1
    return Budget(chain.training_tasks(), trials)


def resolved(chain: Chain, name: str) -> tuple[Chain, str]:
    """A name under `tasml.methods`, as a chain and one of METHODS."""
    learners = chain.study.names.learners
    if name in METHODS and not (name in SIMPLE and learners.get(name, PROTONET) != PROTONET):
        return chain, name
    if name in chain.study.names.tasml_learners:
        return replace(chain, learner=name), "ls"
    return replace(chain, learner=name.removeprefix("tasml_")), "tasml"


def name_of(chain: Chain, method: str) -> str:
    return {"ls": chain.learner, "tasml": f"tasml_{chain.learner}"}[method] if chain.learner else method


def methods_of(chain: Chain) -> list[str]:
    more = [name for learner in chain.tasml.learners for name in (learner, f"tasml_{learner}")]
    return list(dict.fromkeys([*chain.tasml.methods, *more]))


def cell(chain: Chain, method: str, baseline: Chain | None = None, **swept: Any) -> Cell:
    """The gain is over the unconditional learner of `baseline`, which defaults to the chain's own."""
    test_ways = chain.target_ways("test")
    result = Cell(
        {"dataset": chain.dataset, "method": name_of(chain, method), "shots": chain.shots, **swept},
        partial(over_seeds, chain, method),
        chain.steps,
        "seeds" if chain.tasml.seeds > 1 and not chain.data.table else "tasks",
        budget(chain, method),
        None if isinstance(chain, RegressionChain) else Episodes(chain.data.prepared, test_ways or chain.tasml.ways),
        notes=list(chain.data.notes),
        departures=departures(chain.tasml, PAPER_SETTINGS),
    )
    if chain.data.trains and (method != "ls" or baseline):
        result.gains["gain"] = ((baseline or chain).learner or "ls", over_seeds(baseline or chain, "ls"))
    if method == "tasml_tuned":
        result.gains["tuned_gain"] = ("ls_tuned", over_seeds(chain, "ls_tuned"))
    if test_ways:
        result.notes.append(f"Trained and tuned on {chain.tasml.ways}-way tasks, and tested on {test_ways}-way ones.")
    if chain.learner and not (chain.has_metric or isinstance(chain, RegressionChain)):
        result.notes.append(
            f"{chain.learner} is trained by {chain.setup['loss'].name.replace('_', ' ')}: its option `loss`."
        )
    if method == "tasml_released":
        result.notes.append("As in the authors' code, query images influence training: not a fair score.")
    return result


def published(study: Study, result: Cell, table: dict[str, dict[Any, Published]], key: Any) -> Published | None:
    """TASML's tables are all 5-way, and by built-in data set."""
    built_in, tasml = study.data[result.labels["dataset"]].built_in or "", study.config.tasml
    return table.get(built_in, {}).get(key) if tasml.ways == 5 == (tasml.test_ways or 5) else None


def around(chain: Chain, learners: list[str]) -> Iterator[Cell]:
    for learner, method in product(dict.fromkeys(learners), ["ls", "tasml"]):
        yield cell(replace(chain, learner=learner), method)


def with_learners(study: Study) -> Iterator[tuple[Chain, list[str]]]:
    grid, tasml = study.config.section("tasml_learners"), study.config.tasml
    for chain in chains(study, grid):
        testable = [name for name in grid.learners if not (name in WITH_HEAD and chain.target_ways("test"))]
        yield chain, testable + tasml.learners
    on_pairs = overridden(tasml, TasmlGrid(steps=grid.steps)).model_copy(
        update={
            "kernel": Kernel(name="gaussian", parameter="median"),
            "kernel_penalty": grid.regression_penalty,
        }
    )
    for dataset, shots in product(datasets_of(study, grid), grid.regression_shots):
        if dataset in study.names.regression:
            yield RegressionChain(study, on_pairs, dataset, shots, seed=0), grid.regression_learners + tasml.learners
