"""Whether a learner's step is a pure function of its tensors, as stacking and compiling need. One trial step tells."""

import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils import _pytree as tree

from metarepro.learners.base import Learner
from metarepro.networks.seeding import random_state, seeded

LIBRARIES = [Path(torch.__file__).parent, Path(__file__).parents[1]]


def own_numbers(learner: Learner) -> list[Any]:
    """Its attributes that are numbers, and those of any learner that it wraps."""
    values = vars(learner).values()
    return [
        own_numbers(one) if isinstance(one, Learner) else one
        for one in values
        if isinstance(one, Learner | int | float)
    ]


def users_line(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not any(map(Path(frame.filename).is_relative_to, LIBRARIES))]
    return f" ({Path(own[-1].filename).name}, line {own[-1].lineno}: {own[-1].line})" if own else ""


def impurity(learner: Learner, update: Callable[..., Any], arguments: Any) -> str:
    """What `update` does that a pure function would not, if anything. Its `arguments` have an axis of one run."""
    with seeded("trial step"), warnings.catch_warnings(action="ignore"):
        numbers, generators, failure = own_numbers(learner), random_state(), None
        try:
            torch.func.vmap(update)(*arguments)
        except Exception as error:  # vmap has no type of its own for what it cannot do.
            failure = users_line(error)
        if failure is not None:
            # A mistake in the learner is raised here, without vmap in its traceback.
            update(*tree.tree_map(lambda leaf: leaf[0], arguments))
        if random_state() != generators:
            return "draws random numbers, as dropout does"
    if failure is not None:
        return f"reads a tensor's value, or does something else that torch.func.vmap cannot{failure}"
    return "changes the learner's attributes" if own_numbers(learner) != numbers else ""
