"""LAVA's Figure 4: what noise on the support's labels costs, as the support grows."""

from pathlib import Path
from typing import Any

from metarepro.randomness import stream
from metarepro.store.scores import write_scores
from metarepro.training.evaluation import task_scores
from metarepro.training.trained import TrainedRegression


def run(out: Path, *, support: list[int], deviation: float, tasks: int, **trained: Any) -> None:
    model = TrainedRegression(**trained)
    rows = []
    for size in support:
        source, rng = model.source_with(shots=size), stream("test", "label noise")
        clean = source.sample(rng, tasks, "test")
        noisy = clean.copy()
        noisy[:, :size, source.inputs :] += rng.normal(0, deviation, (tasks, size, source.outputs))
        for seed, params in model.params.items():
            before, after = (task_scores(model.learner, params, source, r, model.device) for r in (clean, noisy))
            for metric, errors in {"mse": before, "mse_noisy": after, "mse_increase": after - before}.items():
                rows.append({"seed": seed, "support": size, "metric": metric, "value": errors.mean()})
    write_scores(out, rows)
