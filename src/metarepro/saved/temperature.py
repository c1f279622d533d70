"""Probabilities for any classifier: a softmax of its scores, at the scale that fits validation classes best.

Scores sharpen or flatten as a support grows, so there is a scale for each of several numbers of shots.
"""

import math

import numpy as np
import torch
from torch import Tensor

from metarepro.component import Component
from metarepro.data.tasks.episodes import Episodes
from metarepro.learners.base import Learner
from metarepro.randomness import stream
from metarepro.tensors import Params, Tasks

SHOTS, MOST_EPISODES, FEWEST_QUERIES = (1, 5, 20), 100, 3
# In units of one over the scores' spread.
SCALES = torch.logspace(-2, 3, 251)


def best_scale(scores: Tensor, y: Tensor) -> Tensor:
    """For scores and one-hot labels, (queries, classes).

    Labels are smoothed by one query's worth (Platt 1999), or validation without a mistake would give certainty.
    """
    smoothed = (len(y) * y + 1 / y.shape[1]) / (len(y) + 1)
    scales = SCALES / scores.std(1).mean().clamp(min=1e-12)
    fits = torch.stack([((scale * scores).log_softmax(1) * smoothed).sum() for scale in scales])
    return scales[fits.argmax()]


@torch.no_grad()
def temperatures(learner: Learner, params: Params, source: Episodes, like: Component, episodes: int) -> Params:
    """The scale by shots. `like` is what `source` was built from. Without validation classes there are none."""

    def scores(tasks: Tasks) -> Tensor:
        return torch.stack([learner.predict(learner.adapt(params, tasks.support), tasks.query.x), tasks.query.y], -1)

    found, rows = {}, int(source.data.sizes.min())
    sizes = {source.shots, *(max(1, min(shots, rows - FEWEST_QUERIES)) for shots in SHOTS)}
    for shots in sorted(sizes) if source.has_tasks("val") else ():
        sized = {"shots": shots, "queries": min(source.queries, rows - shots)}
        tasks = like.build(device=torch.device("cpu"), precision=None, **sized)
        recipes = tasks.sample(stream("calibration"), min(episodes, MOST_EPISODES), "val")
        pairs = tasks.map_tasks(scores, torch.from_numpy(recipes)).flatten(0, 1)
        if len(pairs := pairs[pairs.isfinite().flatten(1).all(1)]):
            found[str(shots)] = best_scale(*pairs.unbind(-1))
    return found


def scale_at(scales: dict[int, Tensor], shots: int) -> float:
    """Between two numbers of shots, by their logarithms. Beyond them all, the nearest one's."""
    known = np.log([(size, float(scales[size])) for size in sorted(scales)])
    return math.exp(np.interp(math.log(shots), *known.T))
