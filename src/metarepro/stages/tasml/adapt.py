"""Fine-tune a pretrained learner for each target, and score it on the way."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from metarepro.errors import InputError
from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.runs.tasml import BANK_FILE, TARGETS_AT_ONCE, Adapt, Adaptation, OverTargets
from metarepro.stages.tasml.task_weights import weights_of
from metarepro.store.scores import write_scores
from metarepro.tasml.objective import WithTarget, draw_batches, fine_tuner, top_tasks
from metarepro.tasml.targets import draw_targets, target_source
from metarepro.tensors import Params, Tasks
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
    if ways := adaptation.target_ways:
        if any(name.startswith("head.") for name in params):
            raise InputError(
                f"{setup['learner'].factory} has a head for {source.outputs} classes, and `tasml.test_ways` is {ways}. "
                "Remove either. If it never uses the head, leave that out of its `init`."
            )
        source = target_source(setup["source"], ways, place)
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
    # A target of another shape cannot ride in the batch, so each gets a step of its own, too short-lived to compile.
    stack = 1 if ways else stack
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
                draw = partial(draw_batches, tasks, neighbours, None if ways else support, objective.drawn)
                runs.append(Trainee(key, params, draw))
                sizes.append({"effective_m": len(neighbours.indices)})
                rows[target, 0] = row(target, 0, params) | sizes[-1]
            own_trainer = trainer
            if ways:
                held = source.build(torch.from_numpy(targets[group]).to(place)).support
                with_target = WithTarget(trainer.learner, Tasks(held, held))
                own_trainer = replace(trainer, learner=with_target, planned_steps=0, steppers={})
            for step, state in own_trainer.train(runs, steps, pauses, progress, checkpoint):
                for index, target in enumerate(group):
                    tuned = {name: value[index] for name, value in state.params.items()}
                    rows[target, step] = row(target, step, tuned, bool(state.diverged[index])) | sizes[index]
            checkpoint.reached()
    return [rows[key] for key in sorted(rows)]
