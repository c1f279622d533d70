"""The learners and task families, by name. Nothing here imports them, or torch.

A learner's options are its defaults, and the keys that `lava.options` may change.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from metarepro.component import Component

Registered = TypeVar("Registered")


def learner(module: str, factory: str, **options: Any) -> Component:
    return Component(f"metarepro.learners.{module}", factory, options)


ONE_STEP = {"inner_steps": 1, "inner_rate": 0.1, "learn_inner_rate": False}
ONE_LEARNED_STEP = ONE_STEP | {"learn_inner_rate": True}

LEARNERS = {
    "maml": learner("gradient", "GradientSteps", part="all", **ONE_STEP),
    "meta_sgd": learner("meta_sgd", "MetaSgd", part="all", inner_steps=1, inner_rate=0.1),
    "anil": learner("gradient", "GradientSteps", part="head", **ONE_STEP),
    "boil": learner("gradient", "GradientSteps", part="body", **ONE_STEP),
    "cavia": learner("gradient", "GradientSteps", part="context", **ONE_STEP),
    "llama": learner("llama", "Llama", part="context", damping=0.1, log_det_weight=1e-6, **ONE_STEP),
    "platipus": learner(
        "platipus", "Platipus", part="all", kl_weight=0.1, log_variance=-8.0, samples=10, **ONE_STEP
    ),
    "bmaml": learner("bmaml", "Bmaml", part="context", particles=10, **ONE_STEP),
    "vfml": learner("vfml", "Vfml", part="context", gamma=0.9, beta=0.5, **ONE_STEP),
    "metamix": learner("metamix", "MetaMix", part="all", **ONE_STEP),
    "hypernetwork": learner("hypernetwork", "Hypernetwork", part="context", width=64),
    "ridge": learner("ridge", "Ridge", part="head", penalty=0.1),
    "lava": learner("lava", "Lava", part="context", damping=0.1, **ONE_STEP),
    "lava_head": learner("lava", "Lava", part="head", damping=0.1, **ONE_STEP),
    "no_adaptation": learner("no_adaptation", "NoAdaptation"),
}
