"""How long training takes, to within a factor of about three. The rates are those of docs/performance.md."""

from metarepro.runs.data import Prepare
from metarepro.runs.setup import Setup

COMPILE_SECONDS = 30
# From this many steps a CPU compiles them. Below, each also costs this many seconds of Python.
COMPILED_STEPS, EAGER_SECONDS = 2000, 0.008
# A step's cost beside that of one gradient step on a context.
HEAVIER = {"bmaml": 8, "platipus": 7, "meta_mix": 2.5, "meta_sgd": 2}


def task_seconds(setup: Setup, gpu: bool) -> float:
    """One task's share of a training step."""
    source, model, learner = setup["source"].options, setup["model"].options, setup["learner"].options
    ways, steps = source.get("ways", 1), learner.get("inner_steps", 1)
    support, queries = ways * source["shots"], ways * source["queries"]
    heavier = HEAVIER.get(setup["learner"].name, 1)
    if "filters" in model:
        passes = (3 * steps + 1) * min(heavier, 3) if learner.get("part") in ("all", "body") else 1
        return float((passes * support + queries) * source["store"].side ** 2 * (8e-9 if gpu else 4e-7))
    work = heavier * (steps * support + queries)
    if "width" in model:
        return float(work * (1e-7 if gpu else 3.5e-7 * max(model["width"] / 64, 1) ** 2))
    return float(work * (2e-7 if gpu else 8e-6))


def training_memory_mb(setup: Setup) -> int:
    store = setup["source"].options.get("store")
    side = store.side if isinstance(store, Prepare) else 0
    return 8000 if side > 32 else 2000 if side else 1000
