"""Fine-tune a pretrained learner for each target, and score it on the way."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from metarepro.conditioning.finetuning import draw_batches, objective_weights, top_tasks
from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.store.scores import TARGETS_PER_SHARD_UNIT, write_scores
from metarepro.tensors import Params
from metarepro.training.checkpoints import Checkpoint
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import fast_precision, use_device
from metarepro.training.loop import Trainee, Trainer
from metarepro.training.optimiser import Adam
from metarepro.training.setup import Setup, assemble, initial_params, load_params

POINTS_ON_CURVE = 10


@dataclass
class Conditioning:
    """Without `weights`, each target gets tasks at random. On a CPU, `stack` targets train together."""

    weights: Path | None
    top_m: int
    weighted: bool
    beta: tuple[float, float]
    batch: int
    optimiser: dict[str, Any]
    stack: int


def run(out: Path, **settings: Any) -> None:
    write_scores(out, target_scores(out, **settings))


def target_scores(
    out: Path,
    *,
    setup: Setup,
    start: Path | None,
    bank: Path,
    split: str,
    seed: int,
    steps: int,
    conditioning: dict[str, Any] | None,
    device: str,
    shard: tuple[int, int] = (0, 1),
) -> list[dict[str, Any]]:
    """Rows for the targets of one shard, given as (index, count). Without `start`, θ starts at random."""
    place = use_device(device)
    learner, source = assemble(setup, place)
    params = load_params(start, seed, place) if start else initial_params(learner, seed)
    params = {name: value.to(place) for name, value in params.items()}
    targets = np.load(bank / f"{split}.npy")
    units = source.units(targets)

    def row(target: int, step: int, params: Params, diverged: bool = False) -> dict[str, Any]:
        (score,) = task_scores(learner, params, source, source.with_all_queries(targets[target])[None], place)
        value = np.nan if diverged else float(score)
        return {"seed": seed, "task": int(units[target]), "step": step, "metric": source.metric, "value": value}

    if conditioning is None:
        return [row(target, 0, params) for target in range(len(targets))]

    plan = Conditioning(**conditioning)
    stack = TARGETS_PER_SHARD_UNIT if place.type == "cuda" else plan.stack
    own = [target for target in range(len(targets)) if target // TARGETS_PER_SHARD_UNIT % shard[1] == shard[0]]
    groups = [own[first : first + stack] for first in range(0, len(own), stack)]
    tasks = np.load(bank / "train.npy", mmap_mode="r")
    alphas = np.load(plan.weights / f"{split}.npy", mmap_mode="r") if plan.weights else None
    trainer = Trainer(
        *assemble(setup, place, fast_precision(place)),
        Adam(**plan.optimiser),
        objective_weights(plan.batch, plan.beta),
        place,
        planned_steps=steps * len(targets) // stack,
    )
    pauses = {round(steps * point / POINTS_ON_CURVE) for point in range(POINTS_ON_CURVE)}
    progress = Progress("adapting", steps * len(own))
    with Checkpoint(out) as checkpoint:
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
                alpha = stream(*key, "random tasks").random(len(tasks)) if alphas is None else alphas[target]
                neighbours = top_tasks(alpha, plan.top_m, plan.weighted)
                support = targets[target, : source.support_size]
                runs.append(Trainee(key, params, partial(draw_batches, tasks, neighbours, support, plan.batch)))
                sizes.append({"effective_m": len(neighbours.indices)})
                rows[target, 0] = row(target, 0, params) | sizes[-1]
            for step, state in trainer.train(runs, steps, pauses, progress, checkpoint):
                for index, target in enumerate(group):
                    tuned = {name: value[index] for name, value in state.params.items()}
                    rows[target, step] = row(target, step, tuned, bool(state.diverged[index])) | sizes[index]
            checkpoint.reached()
    return [rows[key] for key in sorted(rows)]
