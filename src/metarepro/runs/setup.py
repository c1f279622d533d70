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
    decay: NotRequired[float]
    clip: NotRequired[float | None]
    anneal_over: NotRequired[int | None]


class Validation(TypedDict):
    """A seed stops once `patience` validations in a row have improved none of its trials."""

    every: int
    tasks: int
    patience: NotRequired[int]


class Trial(TypedDict):
    """The numbers in which one of several stacked runs differs from their optimiser and their learner."""

    optimiser: dict[str, float]
    learner: dict[str, float]


def tried(setup: Setup, trial: Trial | None) -> Setup:
    return {**setup, "learner": setup["learner"].with_options(**trial["learner"])} if trial else setup
