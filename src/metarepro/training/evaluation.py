"""Scoring a learner on tasks. Scores are always computed in float32."""

import numpy as np
import torch
from torch import Tensor

from metarepro.data.tasks.source import TaskSource
from metarepro.learners.base import Learner
from metarepro.networks.seeding import seeded
from metarepro.tensors import Params, Tasks


@torch.no_grad()
@seeded("scores")
def task_scores(
    learner: Learner, params: Params, source: TaskSource, recipes: np.ndarray, device: torch.device
) -> np.ndarray:
    """One score for each recipe."""

    def scores(tasks: Tasks) -> Tensor:
        return source.score(learner.predict(learner.adapt(params, tasks.support), tasks.query.x), tasks.query.y)

    try:
        return source.map_tasks(scores, torch.from_numpy(recipes).to(device)).cpu().numpy()
    except (ValueError, RuntimeError):
        # torch.distributions raises at the NaN of a seed that diverged, which must not stop the others.
        if all(value.isfinite().all() for value in params.values()):
            raise
        return np.full(len(recipes), np.nan, np.float32)
