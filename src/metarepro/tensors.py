"""The tensor containers that data, learners and training share."""

from typing import NamedTuple

from torch import Tensor

Params = dict[str, Tensor]


class Points(NamedTuple):
    """x (tasks, points, inputs) and y (tasks, points, outputs). Class labels are one-hot."""

    x: Tensor
    y: Tensor


class Tasks(NamedTuple):
    """What a learner adapts to, and what it is then scored on."""

    support: Points
    query: Points
