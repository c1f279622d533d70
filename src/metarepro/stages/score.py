"""Each seed's error on the test tasks, which are the same for every method and seed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from metarepro.randomness import stream
from metarepro.store.scores import write_scores
from metarepro.training.evaluation import task_scores
from metarepro.training.trained import TrainedRegression

# A seed whose error is this many times that of predicting zero has diverged, though its numbers are finite.
BLOWN_UP = 10


def run(out: Path, *, tasks: int, **trained: Any) -> None:
    model = TrainedRegression(**trained)
    source = model.source
    recipes, names = source.sample_named(stream("test"), tasks, "test")
    limit = BLOWN_UP * np.square(recipes[..., source.inputs :]).mean()

    def rows() -> Iterator[dict[str, Any]]:
        for seed, params in model.params.items():
            errors = task_scores(model.learner, params, source, recipes, model.device)
            if not errors.mean() < limit:
                errors[:] = np.nan
            for name, error in zip(names, errors, strict=True):
                yield {"seed": seed, "task": name, "metric": source.metric, "value": error}

    write_scores(out, rows())
