"""A step as a function that updates the state in place, given the leaves of (state, tasks, noise) and the weights."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.utils import _pytree as tree

from metarepro.learners.base import Learner
from metarepro.tensors import Params, Tasks
from metarepro.training.compilation import Step
from metarepro.training.optimiser import Adam
from metarepro.training.step import State, descended, meta_gradient

# Compiles a step for arguments like the examples, or leaves it as it is.
Prepare = Callable[[Step, list[Tensor]], Step]


def in_place(update: Callable[..., Any], structure: tree.TreeSpec) -> Step:
    """`update` gives one run's new first argument. All arguments but the last have a leading axis of runs."""

    def step(*leaves: Tensor) -> None:
        *stacked, weights = leaves

        def for_runs(*arguments: Any) -> Any:
            return update(*arguments, weights)

        if len(stacked[0]) == 1:
            stacked = [leaf[0] for leaf in stacked]
        else:
            for_runs = torch.func.vmap(for_runs)
        updated = for_runs(*tree.tree_unflatten(stacked, structure))
        for old, new in zip(stacked, tree.tree_leaves(updated), strict=False):
            old.copy_(new)

    return step


def whole_batch(
    learner: Learner, optimiser: Adam, prepare: Prepare, structure: tree.TreeSpec, examples: list[Tensor]
) -> Step:
    def update(state: State, tasks: Tasks, noise: Tensor, weights: Tensor) -> State:
        return descended(learner, optimiser, state, tasks, *meta_gradient(learner, state, tasks, noise, weights))

    return prepare(in_place(update, structure), examples)


def task_by_task(
    learner: Learner, optimiser: Adam, prepare: Prepare, structure: tree.TreeSpec, examples: list[Tensor]
) -> Step:
    """The same step in the memory of one task, and with a graph that is as much smaller to compile."""

    def add(sums: tuple[Params, Tensor], state: State, tasks: Tasks, noise: Tensor, weights: Tensor) -> Any:
        return tree.tree_map(torch.add, sums, meta_gradient(learner, state, tasks, noise, weights))

    def finish(state: State, tasks: Tasks, sums: tuple[Params, Tensor], weights: Tensor) -> State:
        return descended(learner, optimiser, state, tasks, *sums)

    state, tasks, noise = tree.tree_unflatten(examples[:-1], structure)
    sums = tree.tree_map(torch.zeros_like, (state.mean, state.loss))

    def for_task(leaves: tuple[Tensor, ...], index: int) -> list[Tensor]:
        state, *batch = tree.tree_unflatten(leaves[:-1], structure)
        own = [leaf[:, index, None].contiguous() for leaf in tree.tree_leaves(batch)]
        return [*tree.tree_leaves((sums, state)), *own, leaves[-1][index, None]]

    add_task = prepare(in_place(add, tree.tree_structure((sums, state, tasks, noise))), for_task(tuple(examples), 0))
    descend = in_place(finish, tree.tree_structure((state, tasks, sums)))

    def step(*leaves: Tensor) -> None:
        for total in tree.tree_leaves(sums):
            total.zero_()
        for index in range(len(leaves[-1])):
            add_task(*for_task(leaves, index))
        descend(*leaves[:-2], *tree.tree_leaves(sums), leaves[-1])

    return step
