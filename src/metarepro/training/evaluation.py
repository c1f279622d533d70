"""Scoring a learner on tasks. Scores are always computed in float32."""

import numpy as np
import torch

from metarepro.data.source import TaskSource
from metarepro.learners.base import Learner
from metarepro.tensors import Params

# Bounds the memory of an evaluation, however many tasks it covers.
POINTS_PER_CHUNK = 4096


@torch.no_grad()
def task_scores(
    learner: Learner, params: Params, source: TaskSource, recipes: np.ndarray, device: torch.device
) -> np.ndarray:
    """One score for each recipe."""
    scores = []
    for chunk in torch.from_numpy(recipes).split(max(1, POINTS_PER_CHUNK // recipes.shape[1])):
        support, query = source.build(chunk.to(device))
        scores.append(source.score(learner.predict(learner.adapt(params, support), query.x), query.y))
    return torch.cat(scores).cpu().numpy()
