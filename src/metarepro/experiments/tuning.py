"""The trials that validation tasks choose between on a user's table. Every method gets the same number."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from metarepro.config.loading import changed
from metarepro.config.names import Names
from metarepro.errors import InputError, suggestion
from metarepro.experiments.datasets import MEASURED_CONTEXT
from metarepro.experiments.regression_runs import Trained
from metarepro.experiments.study import Study
from metarepro.registry import LEARNERS
from metarepro.runs.setup import Trial

IGNORES_SUPPORT = "no_adaptation"
# The keys under `lava` that can be tuned. The others set the budget or the question.
OF_OPTIMISER, OF_NETWORK = ("rate", "decay"), ("width", "depth", "context")
# These enter the built-in learners only as numbers, so their trials can be stacked.
MAIN_OPTIONS = ("inner_rate", "damping", "penalty")
# For `tune: auto`: what the rate, the decay, the inner rate, the damping and the penalty are multiplied by.
FACTORS = [(1, 1, 1, 1, 1), (3, 0.3, 1, 0.1, 10), (1, 10, 0.3, 0.3, 3), (3, 100, 3, 1, 1)]
CONTEXTS = (2, MEASURED_CONTEXT, 32)
MOST_TRIALS = 100

# Values by key, where an option's key is OPTION and its name.
Settings = dict[str, Any]
OPTION = "option "


@lru_cache(maxsize=1)
def listed(study: Study) -> dict[str, dict[str, list[Any]]]:
    """The values under `tune`, checked: for each method its own, and under "" those of all methods."""
    found: dict[str, dict[str, list[Any]]] = defaultdict(dict)
    assert isinstance(study.config.tune, dict)
    for key, values in study.config.tune.items():
        try:
            match key.split("."):
                case ["lava", name] if name in OF_OPTIMISER + OF_NETWORK:
                    found[""][name] = [getattr(changed(study.config, {key: one}).lava, name) for one in values]
                case ["lava", "options", method, name]:
                    for names in (Names(changed(study.config, {key: one})) for one in values):
                        options = names.lava_learners[method].options
                        own, value = (
                            (OPTION + name, options[name]) if name in options else (name, names.lava_rates[method])
                        )
                        found[method].setdefault(own, []).append(value)
                case _:
                    keys = [*(f"lava.{name}" for name in OF_OPTIMISER + OF_NETWORK), "lava.options.METHOD.OPTION"]
                    raise InputError(f"{key} cannot be tuned, though `sweeps` can vary it. {suggestion(key, keys)}")
        except InputError as error:
            raise InputError(f"tune: {error}") from None
    return dict(found)


def has_context(study: Study, method: str) -> bool:
    return bool(study.names.learners[method].options.get("part") == "context")


def grid(study: Study, method: str) -> dict[str, list[Any]]:
    shared = dict(listed(study).get("", {}))
    if not has_context(study, method):
        shared.pop("context", None)
    if method in study.names.lava_rates:
        shared.pop("rate", None)
    return shared | listed(study).get(method, {})


def from_grid(trained: Trained) -> list[Settings]:
    """A method with fewer combinations than another tries each at several rates."""
    study, own = trained.study, grid(trained.study, trained.method)
    count = max(math.prod(map(len, grid(study, method).values())) for method in study.names.learners)
    if count > MOST_TRIALS:
        raise InputError(f"tune: it has {count:,} combinations for one method, and the limit is {MOST_TRIALS}.")
    plain = {"rate": trained.rate, "decay": trained.lava.decay}
    combinations = [plain | dict(zip(own, values, strict=True)) for values in product(*own.values())]
    rounds = -(-count // len(combinations))
    is_free = rounds > 1 and trained.method not in study.names.lava_rates
    factors = sorted(np.geomspace(1 / 3, 3, rounds).tolist(), key=lambda one: abs(math.log(one))) if is_free else [1]
    return [one | {"rate": one["rate"] * factor} for factor in factors for one in combinations][:count]


def automatic(trained: Trained) -> list[Settings]:
    """What `lava.options` sets stays as it is set."""
    centre = {"rate": trained.rate, "decay": trained.lava.decay}
    if trained.method in LEARNERS:
        centre |= {name: value for name, value in trained.learner.options.items() if name in MAIN_OPTIONS}
    fixed = trained.lava.options.get(trained.method, {})
    return [
        {
            OPTION * (name in MAIN_OPTIONS) + name: centre[name] * (1 if name in fixed else factor)
            for name, factor in zip(OF_OPTIMISER + MAIN_OPTIONS, factors, strict=True)
            if name in centre
        }
        for factors in FACTORS
    ]


def options_in(settings: Settings) -> Settings:
    return {key.removeprefix(OPTION): value for key, value in settings.items() if key.startswith(OPTION)}


def stacked(trained: Trained, trials: list[Settings]) -> dict[str, Trained]:
    """One run for each shape of the computation."""
    numbers = [*OF_OPTIMISER, *(OPTION + name for name in MAIN_OPTIONS if trained.method in LEARNERS)]
    by_shape: dict[str, tuple[Settings, list[Trial]]] = {}
    for settings in trials:
        shape = {key: value for key, value in settings.items() if key not in numbers}
        own = {key: float(f"{value:.6g}") for key, value in settings.items() if key in numbers}
        words = ", ".join(f"{key.removeprefix(OPTION)} {value}" for key, value in shape.items())
        trial = Trial(optimiser={key: own[key] for key in OF_OPTIMISER}, learner=options_in(own))
        by_shape.setdefault(words, (shape, []))[1].append(trial)
    return {
        words: replace(trained, options=options_in(shape), trials=own).varied(
            **{key: value for key, value in shape.items() if key in OF_NETWORK}
        )
        for words, (shape, own) in by_shape.items()
    }


def by_context(trained: Trained) -> dict[str, Trained]:
    if trained.method == IGNORES_SUPPORT:
        # At the full rate, a network can overfit a small table before it is first validated.
        return {f"rate {rate:g}": trained.varied(rate=rate) for rate in (trained.lava.rate, trained.lava.rate / 10)}
    if has_context(trained.study, trained.method) and not trained.lava.context:
        return {f"context {size}": trained.varied(context=size) for size in CONTEXTS}
    return {"": trained}


def alternatives(trained: Trained) -> dict[str, Trained]:
    """The runs that a method's row is chosen from, by the words for what sets each apart."""
    tune = trained.study.config.tune
    if not (tune and trained.data.table):
        return {"": trained}
    if tune == "context":
        return by_context(trained)
    return stacked(trained, automatic(trained) if tune == "auto" else from_grid(trained))


def trial_count(trained: Trained) -> int:
    return sum(len(one.trials or [None]) for one in alternatives(trained).values())
