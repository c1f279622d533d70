"""How long a run will take, to within a factor of about three. The rates are those of docs/performance.md."""

import math
from typing import Any

from metarepro.component import Component
from metarepro.store.runs import Run

START_SECONDS, COMPILE_SECONDS = 4, 30
# A step's cost beside that of one gradient step on a context.
HEAVIER = {"Bmaml": 8, "Platipus": 7, "MetaMix": 2.5, "MetaSgd": 2}
IMAGE_SIDES = {"glyphs": 28, "omniglot": 28, "cifar_fs": 32, "mini_imagenet": 84}
TYPICAL_IMAGES = 60_000
# All rounds of `stages.timing`, which planning cannot import without torch.
TIMED_STEPS = 2200


def pixels(images: Run) -> int:
    side = IMAGE_SIDES.get(images.stage) or images.settings["size"] or images.settings["largest_size"]
    return int(side**2)


def task_seconds(setup: dict[str, Component], gpu: bool) -> float:
    """One task's share of a training step."""
    source, model, learner = (setup[part].options for part in ("source", "model", "learner"))
    ways, steps = source.get("ways", 1), learner.get("inner_steps", 1)
    support, queries = ways * source["shots"], ways * source["queries"]
    heavier = HEAVIER.get(setup["learner"].factory, 1)
    if "filters" in model:
        passes = (3 * steps + 1) * min(heavier, 3) if learner.get("part") in ("all", "body") else 1
        return float((passes * support + queries) * pixels(source["store"]) * (8e-9 if gpu else 4e-7))
    work = heavier * (steps * support + queries)
    if "width" in model:
        return float(work * (1e-7 if gpu else 3.5e-7 * max(model["width"] / 64, 1) ** 2))
    return float(work * (2e-7 if gpu else 8e-6))


def adaptation_seconds(settings: dict[str, Any], split: str, gpu: bool) -> float:
    targets = settings["bank"].settings["targets"][split]
    tasks = settings["steps"] * (settings["conditioning"] or {"batch": 0})["batch"] + 100
    return float(targets * tasks * task_seconds(settings["setup"], gpu))


def working_seconds(run: Run, gpu: bool) -> float:
    settings = run.settings
    share = 0 if "shards" in run.extras else 1 / settings.get("shard", [0, 1])[1]
    match run.stage:
        case "meta_train":
            tasks = settings["steps"] * settings["batch"] * len(settings["seeds"])
            return float(COMPILE_SECONDS * (settings["steps"] > 2000) + tasks * task_seconds(settings["setup"], gpu))
        case "timing":
            tasks = min(settings["steps"], TIMED_STEPS) * settings["batch"] * len(settings["seeds"])
            return float(sum(COMPILE_SECONDS / 3 + tasks * task_seconds(s, gpu) for _, s in settings["contenders"]))
        case "adapt":
            return float(share * adaptation_seconds(settings, settings["split"], gpu))
        case "adapt_chosen":
            return float(share * max(adaptation_seconds(option, "test", gpu) for option in settings["candidates"]))
        case "accuracy":
            return float(settings["tasks"] * task_seconds(settings["setup"], gpu) * (20 if gpu else 2))
        case "backbone":
            rate = (5e-8 if gpu else 7e-7) if settings["width"] else (1e-7 if gpu else 1e-4)
            return float(settings["epochs"] * TYPICAL_IMAGES * pixels(settings["images"]) * rate)
        case "hub_features":
            return TYPICAL_IMAGES * (0.005 if gpu else 0.1)
        case "weights" if "kernel" in settings:
            return float(20 + 200 * (settings["bank"].settings["size"] / 30_000) ** 3)
        case "simulate":
            return float(settings["tasks"] * 0.005)
        case _:
            return 30 if run.stage in (*IMAGE_SIDES, "images", "table", "embeddings", "leo", "rate") else 5


def estimated_seconds(run: Run, gpu: bool) -> float:
    """`gpu` says whether runs that are worth one get one."""
    return START_SECONDS + working_seconds(run, gpu and run.uses_gpu)


def minutes_to_ask(run: Run, attempt: int, max_hours: float) -> int:
    """With room for a slower machine. A job that still runs out resumes from its checkpoint, with twice the time."""
    return math.ceil(min((15 + 4 * estimated_seconds(run, gpu=True) / 60) * 2 ** (attempt - 1), 60 * max_hours))
