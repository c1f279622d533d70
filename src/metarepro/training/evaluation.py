"""Scoring a learner on tasks. Scores are always computed in float32."""

import numpy as np
import torch
from torch import Tensor

from metarepro.data.tasks.source import TaskSource
from metarepro.learners.base import Learner
from metarepro.tensors import Params, Tasks


@torch.no_grad()
def task_scores(
    learner: Learner, params: Params, source: TaskSource, recipes: np.ndarray, device: torch.device
) -> np.ndarray:
    """One score for each recipe."""

    def scores(tasks: Tasks) -> Tensor:
        return source.score(learner.predict(learner.adapt(params, tasks.support), tasks.query.x), tasks.query.y)

    return source.map_tasks(scores, torch.from_numpy(recipes).to(device)).cpu().numpy()
