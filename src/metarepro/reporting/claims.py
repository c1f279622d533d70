"""What the papers claim, each with the rule that tests it. The margins for "about" and "little" are ours."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from metarepro.reporting.claim_rules import Check, Selection, falls_as_fast, leads, reaches_published, stays_below

# The other systems are simulated with choices of ours, so they are other data too.
PAPERS_DATA = ["leo_mini", "leo_tiered", "sine", "omnipush", "mini_imagenet"]
PAPERS_STEPS = {"sine": 100_000, "omnipush": 200_000}
LAVA_TASKS = ["polynomial", "mass_spring", "double_pendulum", "multi_mass_spring", "omnipush", "air_quality"]
LAVA_RIVALS = {"method": ["maml", "meta_sgd", "anil", "platipus", "cavia", "llama", "bmaml", "vfml", "metamix"]}
TASML, LAVA, CAVIA = {"method": "tasml"}, {"method": "lava"}, {"method": "cavia"}
HYPERNETWORK = {"method": "hypernetwork"}
AT_THE_END = {"step": max}
ADDED_BY_NOISE = {"metric": "mse_increase", "support": max}


@dataclass(frozen=True, eq=False)
class Claim:
    """`rule` is applied to the rows of `target` that `scope` selects, for each data set and number of shots."""

    target: str
    source: str
    statement: str
    rule: Callable[[pd.DataFrame], Iterator[Check]]
    scope: Selection = field(default_factory=dict)


def closest_to(value: float) -> Callable[[pd.Series], float]:
    return lambda column: min(column, key=lambda candidate: abs(candidate - value))


PAPERS_KERNEL = {"kernel": "gaussian", "parameter": closest_to(50)}

CLAIMS = [
    Claim(
        "tasml_accuracy",
        "TASML, main result",
        "TASML reaches its published accuracy.",
        partial(reaches_published, subject=TASML),
    ),
    Claim(
        "tasml_accuracy",
        "TASML, main result",
        "Conditioning on the target beats the unconditional learner.",
        partial(leads, subject=TASML, rivals={"method": "ls"}),
    ),
    Claim(
        "tasml_random_init",
        "TASML, Figure 3",
        "A random start ends about as accurate as a pretrained one.",
        partial(leads, subject={"start": "random"}, rivals={"start": "pretrained"}, low=-1),
        AT_THE_END,
    ),
    Claim(
        "tasml_top_m",
        "TASML, Table 6",
        "The number of tasks kept, M, matters little.",
        partial(leads, subject={"top_m": closest_to(500)}, rivals={}, low=-1, high=1),
    ),
    Claim(
        "tasml_beta",
        "TASML, Table 7",
        "Both terms together beat the target's term alone.",
        partial(leads, subject={"beta_1": 1, "beta_2": 1}, rivals={"beta_1": 0}),
    ),
    Claim(
        "tasml_beta",
        "TASML, Table 7",
        "Both terms together beat the related tasks alone.",
        partial(leads, subject={"beta_1": 1, "beta_2": 1}, rivals={"beta_2": 0}),
    ),
    Claim(
        "tasml_kernels",
        "TASML, Figure 4",
        "The Gaussian kernel beats the Laplace and linear kernels.",
        partial(leads, subject=PAPERS_KERNEL, rivals={"kernel": ["laplace", "linear"]}),
        AT_THE_END,
    ),
    Claim(
        "tasml_kernels",
        "TASML, C.4",
        "The Gaussian kernel's bandwidth matters little.",
        partial(leads, subject=PAPERS_KERNEL, rivals={"kernel": "gaussian"}, low=-1, high=1),
        AT_THE_END,
    ),
    Claim(
        "tasml_outer_loss",
        "TASML, B.1",
        "Least squares is a better outer loss than cross-entropy.",
        partial(leads, subject={"outer_loss": "least_squares"}, rivals={"outer_loss": "cross_entropy"}),
        {"method": "ls"},
    ),
    Claim(
        "tasml_rate",
        "TASML, Theorem A.1",
        "Excess risk falls at least as fast as N to the power −1/4.",
        partial(falls_as_fast, subject=TASML, along="bank", slope=-0.25),
    ),
    Claim(
        "lava_sine",
        "LAVA, Table 3",
        "LAVA reaches its published error on sines.",
        partial(reaches_published, subject=LAVA),
    ),
    Claim(
        "lava_sine",
        "LAVA, Table 3",
        "LAVA has a lower error on sines than the paper's other methods.",
        partial(leads, subject=LAVA, rivals=LAVA_RIVALS),
    ),
    Claim(
        "lava_noise",
        "LAVA, Figure 4",
        "With a large support, label noise harms a gradient step less than a hypernetwork.",
        partial(leads, subject=CAVIA, rivals=HYPERNETWORK),
        ADDED_BY_NOISE,
    ),
    Claim(
        "lava_noise",
        "LAVA, Figure 4",
        "With a large support, label noise harms LAVA less than a hypernetwork.",
        partial(leads, subject=LAVA, rivals=HYPERNETWORK),
        ADDED_BY_NOISE,
    ),
    Claim(
        "lava_variance",
        "LAVA, A.2",
        "A plain gradient step is unbiased.",
        partial(stays_below, subject=CAVIA, high=1e-6),
        {"metric": "squared_bias"},
    ),
    Claim(
        "lava_variance",
        "LAVA, A.3",
        "LAVA's adapted parameters vary less with the support than a gradient step's.",
        partial(leads, subject=LAVA, rivals=CAVIA),
        {"metric": "variance"},
    ),
    Claim(
        "lava_regression",
        "LAVA, main result",
        "LAVA has a lower error than the paper's other methods on further regression tasks.",
        partial(leads, subject=LAVA, rivals=LAVA_RIVALS),
        {"dataset": LAVA_TASKS},
    ),
    Claim(
        "lava_images",
        "LAVA, Table 4",
        "LAVA reaches its published accuracy on images.",
        partial(reaches_published, subject=LAVA),
    ),
    Claim(
        "lava_images",
        "LAVA, Table 4",
        "LAVA beats BMAML on images.",
        partial(leads, subject=LAVA, rivals={"method": "bmaml"}),
    ),
    Claim(
        "lava_images",
        "LAVA, B.3",
        "At 1 shot, LAVA is about as accurate as Meta-SGD and ANIL.",
        partial(leads, subject=LAVA, rivals={"method": ["meta_sgd", "anil"]}, low=-2),
        {"shots": 1},
    ),
    Claim(
        "lava_images",
        "LAVA, B.3",
        "At 5 shots, LAVA is about as accurate as CAVIA, MAML and Meta-SGD.",
        partial(leads, subject=LAVA, rivals={"method": ["cavia", "maml", "meta_sgd"]}, low=-2),
        {"shots": 5},
    ),
    Claim(
        "lava_time_degree",
        "LAVA, Figure 6",
        "At each degree, more inner steps do not bring CAVIA's error down to LAVA's.",
        partial(leads, subject=LAVA, rivals=CAVIA),
        {"metric": "mse"},
    ),
    Claim(
        "lava_time_support",
        "LAVA, Figure 7",
        "At each size of support, more inner steps do not bring CAVIA's error down to LAVA's.",
        partial(leads, subject=LAVA, rivals=CAVIA),
        {"metric": "mse"},
    ),
    Claim(
        "lava_time_support",
        "LAVA, Figure 7",
        "A training step of LAVA takes no longer than one of CAVIA with 6 inner steps.",
        partial(leads, subject=LAVA, rivals=CAVIA | {"inner_steps": 6}),
        {"metric": "seconds"},
    ),
]
