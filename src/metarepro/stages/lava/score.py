"""Each seed's error on the test or validation tasks, which are the same for every method and seed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from metarepro.randomness import stream
from metarepro.runs.lava import Score
from metarepro.stages.lava.trained import TrainedRegression
from metarepro.store.scores import write_scores
from metarepro.training.evaluation import task_scores

# A seed whose error is this many times that of predicting zero has diverged, though its numbers are finite.
BLOWN_UP = 10


def score(run: Score) -> None:
    model = TrainedRegression(run)
    source = model.source
    recipes, names = source.sample_named(stream(run.split), run.tasks, run.split)
    limit = BLOWN_UP * np.square(recipes[..., source.inputs :]).mean()

    def rows() -> Iterator[dict[str, Any]]:
        for seed, params in model.params.items():
            errors = task_scores(model.learner, params, source, recipes, model.device)
            if not errors.mean() < limit:
                errors[:] = np.nan
            for name, error in zip(names, errors, strict=True):
                yield {"seed": seed, "task": name, "metric": source.metric, "value": error}

    write_scores(run.folder, rows())
