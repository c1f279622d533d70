"""One outer step: loss, meta-gradient and optimiser, for any learner and for several runs at once."""

from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import torch
from torch import Tensor

from metarepro.learners.base import Learner
from metarepro.tensors import Params, Tasks
from metarepro.training.optimiser import Adam

# A start's entries under these prefixes are no parameters, but that run's own settings of the optimiser or the learner.
OF_OPTIMISER, OF_LEARNER = "optimiser:", "learner:"


class State(NamedTuple):
    """All that training carries from step to step. Every tensor has a leading axis of runs."""

    params: Params
    mean: Params
    square: Params
    steps: Tensor
    loss: Tensor
    diverged: Tensor
    settings: Params


def initial_state(learner: Learner, starts: list[Params], device: torch.device) -> State:
    params = {name: torch.stack([start[name] for start in starts]).to(device) for name in starts[0]}
    settings = {name: params.pop(name) for name in list(params) if name.startswith((OF_OPTIMISER, OF_LEARNER))}
    mean, square = (
        {name: torch.zeros_like(value) for name, value in params.items() if learner.optimises(name)} for _ in range(2)
    )
    count, loss = (torch.zeros(len(starts), device=device) for _ in range(2))
    return State(params, mean, square, count, loss, torch.zeros_like(count, dtype=torch.bool), settings)


def settings_of(state: State, prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in state.settings.items() if name.startswith(prefix)}


def with_options(learner: Learner, options: dict[str, Any]) -> Learner:
    if options:
        vars(learner := copy(learner)).update(options)
    return learner


def meta_gradient(
    learner: Learner, state: State, tasks: Tasks, noise: Tensor, task_weights: Tensor
) -> tuple[Params, Tensor]:
    """The gradient and the value of Σ task_weights × outer losses. Here and below, for one run, without its axis."""
    learner = with_options(learner, settings_of(state, OF_LEARNER))

    def objective(trained: Params) -> Tensor:
        with learner.model.in_training(state.params | trained, tasks) as params:
            return (task_weights * learner.outer_loss(params, tasks, noise)).sum()

    # Not torch.func.grad, which keeps the whole backward pass in memory, to be differentiated again.
    loss, pull_back, *_ = torch.func.vjp(objective, {name: state.params[name] for name in state.mean})
    return pull_back(torch.ones_like(loss), retain_graph=False, create_graph=False)[0], loss


def descended(learner: Learner, optimiser: Adam, state: State, tasks: Tasks, slopes: Params, loss: Tensor) -> State:
    params, mean, square, count = dict(state.params), {}, {}, state.steps + 1
    optimiser = replace(optimiser, **settings_of(state, OF_OPTIMISER))
    pace = optimiser.pace(count)
    for name, slope in slopes.items():
        params[name], mean[name], square[name] = optimiser.update(
            params[name], slope, state.mean[name], state.square[name], pace, name.endswith("weight")
        )
    params = learner.after_step(state.params, learner.model.after_step(params, tasks), tasks)
    smoothed = state.loss.lerp(loss.to(count.dtype), (1 / count).clamp(min=0.01))
    return State(params, mean, square, count, smoothed, state.diverged | ~loss.isfinite(), state.settings)
