"""LAVA's Table 3."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from metarepro.config.schema import LavaGrid
from metarepro.evidence.claims import Claim, leads, reaches_published
from metarepro.experiments.cells import Cell, Published, departures
from metarepro.experiments.lava_cells import error_cell, on_sine
from metarepro.experiments.study import Study
from metarepro.targets.base import LAVA, LAVA_RIVALS, Target, learners_under

# The paper's test error, at each of these shots.
SINE_SHOTS = (5, 10, 20)
SINE: dict[str, list[Published]] = {
    "maml": [(0.834, 0.129), (0.518, 0.071), (0.316, 0.042)],
    "meta_sgd": [(0.63, 0.08), (0.35, 0.05), (0.20, 0.02)],
    "anil": [(0.72, 0.09), (0.41, 0.05), (0.23, 0.03)],
    "platipus": [(0.921, 0.165), (0.386, 0.064), (0.134, 0.024)],
    "cavia": [(0.651, 0.105), (0.372, 0.059), (0.199, 0.029)],
    "llama": [(0.647, 0.112), (0.371, 0.058), (0.199, 0.028)],
    "bmaml": [(0.599, 0.120), (0.349, 0.075), (0.190, 0.035)],
    "vfml": [(0.64, 0.08), (0.38, 0.05), (0.21, 0.02)],
    "metamix": [(0.76, 0.10), (0.67, 0.09), (0.58, 0.09)],
    "lava": [(0.047, 0.020), (0.016, 0.003), (0.010, 0.002)],
}
PAPER_SETTINGS: dict[str, Any] = {
    "steps": 100_000,
    "seeds": 5,
    "queries": 50,
    "batch": 10,
    "rate": 1e-3,
    "width": 64,
    "depth": 3,
}
PAPER_SETTINGS |= {"network": "mlp", "context": None, "anneal": False, "clip": None}
OUR_CHOICES = {
    "ridge": "Not in the paper: a closed-form head on learned features.",
    "anil": "Ours: a linear layer comes before the head, so that features can be negative.",
    **dict.fromkeys(["llama", "vfml", "bmaml"], "Ours: it adapts the context; the paper does not say what."),
}


def cells(study: Study) -> Iterator[Cell]:
    for trained in on_sine(study, study.config.section("lava_sine")):
        result = error_cell(trained)
        result.paper = dict(zip(SINE_SHOTS, SINE.get(trained.method, []), strict=False)).get(trained.shots)
        result.departures += departures(trained.lava, PAPER_SETTINGS)
        result.departures += filter(None, [OUR_CHOICES.get(trained.method)])
        if changed := study.config.lava.options.get(trained.method):
            result.departures.append(f"Options changed: {', '.join(f'{k} {v}' for k, v in changed.items())}.")
        yield result


TARGET = Target(
    name="lava_sine",
    order=10,
    title="Test error on sine regression",
    caption="LAVA's Table 3. Error on the query points of new sine tasks, after adapting to the support.",
    keys=LavaGrid,
    cells=cells,
    only=learners_under("lava_sine.methods"),
    claims=[
        Claim(
            "LAVA, Table 3",
            "LAVA reaches its published error on sines.",
            partial(reaches_published, subject=LAVA),
        ),
        Claim(
            "LAVA, Table 3",
            "LAVA has a lower error on sines than the paper's other methods.",
            partial(leads, subject=LAVA, rivals=LAVA_RIVALS),
        ),
    ],
)
