"""A problem and a method, described without importing either."""

from typing import NotRequired, TypedDict

from metarepro.component import Component


class Setup(TypedDict):
    source: Component
    model: Component
    learner: Component
    loss: Component


class Optimiser(TypedDict):
    """The arguments of `metarepro.training.optimiser.Adam`."""

    rate: float
    weight_decay: NotRequired[float]
    clip: NotRequired[float | None]
    anneal_over: NotRequired[int | None]


class Validation(TypedDict):
    every: int
    tasks: int
