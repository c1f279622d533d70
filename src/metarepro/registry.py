"""The learners, networks, losses and task families. Nothing here imports them, or torch.

A learner's options are its defaults, and the keys that `lava.options` may change.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from metarepro.component import Component


def learner(module: str, factory: str, **options: Any) -> Component:
    return Component(f"metarepro.learners.{module}", factory, options)


MLP = Component("metarepro.networks.mlp", "mlp")
LINEAR = MLP.with_options(width=0, depth=0)
RESIDUAL = Component("metarepro.networks.residual", "ResidualModel")
CONV4 = Component("metarepro.learners.on_images", "OnImages")
OWN_MODEL = Component("metarepro.networks.own_model", "own_model")
SQUARED_ERROR = Component("metarepro.networks.losses", "SquaredError")
CROSS_ENTROPY = Component("metarepro.networks.losses", "CrossEntropy")

ONE_STEP = {"inner_steps": 1, "inner_rate": 0.1, "learn_inner_rate": False}
ONE_LEARNED_STEP = ONE_STEP | {"learn_inner_rate": True}

LEARNERS = {
    "maml": learner("gradient", "GradientSteps", part="all", **ONE_LEARNED_STEP),
    "meta_sgd": learner("meta_sgd", "MetaSgd", part="all", inner_steps=1, inner_rate=0.1),
    "anil": learner("gradient", "GradientSteps", part="head", **ONE_STEP),
    "boil": learner("gradient", "GradientSteps", part="body", **ONE_LEARNED_STEP),
    "cavia": learner("gradient", "GradientSteps", part="context", **ONE_STEP),
    "llama": learner("llama", "Llama", part="context", damping=0.1, log_det_weight=1e-6, **ONE_STEP),
    "platipus": learner(
        "platipus", "Platipus", part="all", kl_weight=0.1, log_variance=-8.0, samples=10, **ONE_LEARNED_STEP
    ),
    "bmaml": learner("bmaml", "Bmaml", part="context", particles=10, **ONE_STEP),
    "vfml": learner("vfml", "Vfml", part="context", gamma=0.9, beta=0.5, **ONE_STEP),
    "metamix": learner("metamix", "MetaMix", part="all", **ONE_LEARNED_STEP),
    "hypernetwork": learner("hypernetwork", "Hypernetwork", part="context", width=64),
    "ridge": learner("ridge", "Ridge", part="head", penalty=0.1),
    "lava": learner("lava", "Lava", part="context", damping=0.1, **ONE_STEP),
    "lava_head": learner("lava", "Lava", part="head", damping=0.1, **ONE_STEP),
    "no_adaptation": learner("no_adaptation", "NoAdaptation"),
}
# For regression only.
GP = learner("tables.gp", "GaussianProcess", features=8)

# The baselines that are fitted to a user's table. `pooled_mlp` is trained instead, as `no_adaptation`.
FITTED = {
    **dict.fromkeys(["support_mean", "pooled_linear", "pooled_offset"], learner("tables.fitted", "Pooled")),
    **dict.fromkeys(["per_task_gp", "mixed_effects"], learner("tables.fitted", "LinearPosterior")),
    "per_task_ridge": learner("tables.fitted", "PerTaskRidge"),
    "boosted_trees": learner("tables.trees", "BoostedTrees"),
}

# For classes only. The first two are fitted to a support and never trained.
CENTROID, LOGISTIC = learner("centroid", "Centroid"), learner("logistic", "Logistic", penalty=0.1)
PROTONET = learner("centroid", "Protonet", part="head", loss="cross_entropy")
# On embeddings only.
WITH_METRIC = {
    "plda": learner("plda", "Plda", loss="cross_entropy"),
    "plda_protonet": learner("plda", "PldaProtonet", loss="cross_entropy"),
}
LOSSES = {"squared_error": SQUARED_ERROR, "cross_entropy": CROSS_ENTROPY}


def with_loss(learner: Component, default: str) -> tuple[Component, Component]:
    """The learner without its option `loss`, and the loss that this names."""
    options = dict(learner.options)
    loss = LOSSES[options.pop("loss", default)]
    return replace(learner, options=options), loss


# The same rules, in a form that is faster on the residual network.
ON_EMBEDDINGS = dict.fromkeys(["maml", "boil"], learner("low_rank", "LowRankSteps"))


def inner(steps: int, rate: float) -> dict[str, Any]:
    return {"inner_steps": steps, "inner_rate": rate}


FIXED = {"learn_inner_rate": False}
# What differs on Conv-4, and then on Omniglot. docs/methods.md gives the source of each.
IMAGE_OPTIONS = {
    **dict.fromkeys(["maml", "platipus", "metamix"], inner(5, 0.01) | FIXED),
    **dict.fromkeys(["cavia", "llama", "vfml"], inner(2, 1.0)),
    # The Stein gradient divides by the number of particles.
    "bmaml": inner(2, 10.0),
    "meta_sgd": inner(1, 0.05),
    "anil": inner(5, 0.01),
    "boil": inner(1, 0.5) | FIXED,
    "lava": inner(1, 3.0),
}
CLASS_CONTEXT_OPTIONS = {
    **dict.fromkeys(["cavia", "llama", "vfml"], inner(2, 5.0)),
    "bmaml": inner(2, 50.0),
    # A point's own step leaves its softmax nearly flat, and a larger damping would hide what curvature remains.
    "lava": inner(1, 3.0) | {"damping": 1e-3},
}
OMNIGLOT_OPTIONS = {
    **dict.fromkeys(["maml", "platipus", "metamix"], inner(1, 0.4) | FIXED),
    **dict.fromkeys(["meta_sgd", "anil"], inner(1, 0.4)),
}


class TaskFamily(NamedTuple):
    """`simulated` families are drawn from a pool that is computed once."""

    component: Component
    context: int
    simulated: bool = False


def family(module: str, factory: str, **options: Any) -> Component:
    return Component(f"metarepro.data.families.{module}", factory, options)


def polynomial(degree: int) -> TaskFamily:
    return TaskFamily(family("polynomial", "Polynomial", degree=degree), context=degree + 1)


FAMILIES = {
    "sine": TaskFamily(family("sine", "Sine"), context=2),
    "polynomial": polynomial(degree=3),
    "mixture": TaskFamily(family("mixture", "Mixture"), context=4),
    "mass_spring": TaskFamily(family("mass_spring", "MassSpring"), context=6, simulated=True),
    "double_pendulum": TaskFamily(family("double_pendulum", "DoublePendulum"), context=4, simulated=True),
    "multi_mass_spring": TaskFamily(family("multi_mass_spring", "MultiMassSpring"), context=8, simulated=True),
}
