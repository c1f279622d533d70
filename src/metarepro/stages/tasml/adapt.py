"""Fine-tune a pretrained learner for each target, and score it on the way."""

from functools import partial
from typing import Any

import numpy as np

from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.runs.tasml import BANK_FILE, TARGETS_AT_ONCE, Adapt, Adaptation, OverTargets
from metarepro.stages.tasml.task_weights import weights_of
from metarepro.store.scores import write_scores
from metarepro.tasml.objective import draw_batches, fine_tuner, top_tasks
from metarepro.tasml.targets import draw_targets
from metarepro.tensors import Params
from metarepro.training.checkpoints import Checkpoint
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import fast_precision, use_device
from metarepro.training.loop import Trainee
from metarepro.training.setup import assemble, initial_params, load_params

POINTS_ON_CURVE = 10


def adapt(run: Adapt) -> None:
    write_scores(run.folder, target_scores(run, run.adaptation, run.split, run.targets))


def target_scores(run: OverTargets, adaptation: Adaptation, split: str, own: list[int]) -> list[dict[str, Any]]:
    """A row for each of the `own` targets at each point on its curve."""
    place, setup, seed = use_device(run.device), adaptation.setup, adaptation.seed
    learner, source = assemble(setup, place)
    start = adaptation.start
    params = load_params(start.folder_of(seed), seed, place) if start else initial_params(learner, seed)
    params = {name: value.to(place) for name, value in params.items()}
    targets = draw_targets(source, seed, split, range(max(own) + 1))
    units = source.units(targets)

    def row(target: int, step: int, params: Params, diverged: bool = False) -> dict[str, Any]:
        (score,) = task_scores(learner, params, source, source.with_all_queries(targets[target])[None], place)
        labels = {"seed": seed, "target": target, "task": int(units[target]), "step": step, "metric": source.metric}
        return labels | {"value": np.nan if diverged else float(score)}

    if (conditioning := adaptation.conditioning) is None:
        return [row(target, 0, params) for target in own]

    objective, weights = conditioning.objective, conditioning.weights
    steps, stack = objective.steps, TARGETS_AT_ONCE if place.type == "cuda" else conditioning.stack
    groups = [own[first : first + stack] for first in range(0, len(own), stack)]
    tasks = np.load(conditioning.bank.folder / BANK_FILE, mmap_mode="r")
    trainer = fine_tuner(objective, *assemble(setup, place, fast_precision(place)), place, steps * run.planned // stack)
    trainer.compile = run.compile
    pauses = {round(steps * point / POINTS_ON_CURVE) for point in range(POINTS_ON_CURVE)}
    progress = Progress("adapting", steps * len(own))
    with Checkpoint(run.folder) as checkpoint:
        if checkpoint.content.get("stack") != stack:
            # An attempt on another kind of device stacked the targets otherwise. Those it finished still count.
            checkpoint.content |= {"stack": stack, "loop": None}
        rows: dict[tuple[int, int], dict[str, Any]] = checkpoint.content.setdefault("rows", {})
        for group in groups:
            if all((target, steps) in rows for target in group):
                progress.skip(steps * len(group))
                continue
            runs, sizes = [], []
            for target in group:
                key = (seed, split, target)
                at_random = stream(*key, "random tasks")
                alpha = weights_of(weights, split, target) if weights else at_random.random(len(tasks))
                neighbours = top_tasks(alpha, objective.top_m, conditioning.weighted)
                support = targets[target, : source.support_size]
                runs.append(Trainee(key, params, partial(draw_batches, tasks, neighbours, support, objective.batch)))
                sizes.append({"effective_m": len(neighbours.indices)})
                rows[target, 0] = row(target, 0, params) | sizes[-1]
            for step, state in trainer.train(runs, steps, pauses, progress, checkpoint):
                for index, target in enumerate(group):
                    tuned = {name: value[index] for name, value in state.params.items()}
                    rows[target, step] = row(target, step, tuned, bool(state.diverged[index])) | sizes[index]
            checkpoint.reached()
    return [rows[key] for key in sorted(rows)]
