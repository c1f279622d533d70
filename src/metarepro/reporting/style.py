"""The look that all figures share. Colours are Okabe and Ito's and Paul Tol's, safe for colour-blind readers."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any, NamedTuple

import seaborn as sns

# Inches: a page's text and one of its two columns, so that type prints at its stated size.
FIGURE_WIDTH, COLUMN_WIDTH = 7.0, 3.4

STYLE: dict[Any, Any] = {
    **sns.axes_style("ticks", {"font.sans-serif": ["DejaVu Sans"]}),
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.92",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "savefig.dpi": 200,
    # Otherwise the dollar signs in a user's names would start mathematics.
    "text.parse_math": False,
}


class Look(NamedTuple):
    """The marker tells methods apart where the colour cannot, as in a grey print."""

    colour: str
    marker: str


GREY = "#555555"
METHOD_LOOKS = {
    "lava": Look("#D55E00", "o"),
    "lava_head": Look("#CC6677", "p"),
    "cavia": Look("#0072B2", "s"),
    "maml": Look("#009E73", "^"),
    "ridge": Look("#E69F00", "D"),
    "hypernetwork": Look("#CC79A7", "v"),
    "anil": Look("#56B4E9", "<"),
    "boil": Look("#117733", ">"),
    "meta_sgd": Look("#332288", "P"),
    "platipus": Look("#882255", "X"),
    "llama": Look("#999933", "d"),
    "bmaml": Look("#AA4499", "h"),
    "vfml": Look("#44AA99", "H"),
    "metamix": Look("#997700", "8"),
    "gp": Look("#88CCEE", "s"),
    # What the learners are measured against is grey.
    "no_adaptation": Look(GREY, "o"),
    "support_mean": Look("#999999", "s"),
    "per_task_ridge": Look("#777777", "D"),
    "per_task_gp": Look("#444444", "X"),
    "mixed_effects": Look("#666666", "h"),
    "boosted_trees": Look("#222222", "d"),
    "pooled_linear": Look("#888888", "^"),
    "pooled_mlp": Look("#333333", "v"),
    "pooled_offset": Look("#000000", "P"),
    "centroid": Look("#777777", "o"),
    "logistic": Look("#333333", "P"),
    "protonet": Look("#000000", "^"),
    "plda": Look("#EE3377", "p"),
    "plda_protonet": Look("#009988", "h"),
    "raw": Look("#999999", "v"),
    "ls": Look(GREY, "s"),
    "ls_tuned": Look("#000000", "D"),
    "unconditional": Look(GREY, "^"),
    "tasml": Look("#EE7733", "o"),
    "tasml_tuned": Look("#004488", "D"),
    "tasml_nearest": Look("#228833", "^"),
    "tasml_random": Look("#CCBB44", "v"),
    "tasml_released": Look("#AA3377", "X"),
    "tasml_clipped": Look("#33BBEE", "s"),
}
MARKERS = "osD^vPX<>ph"

AXIS_LABELS = {
    "step": "adaptation step",
    "support": "support points at test time",
    "bank": "training tasks, N",
    "inner_steps": "inner steps",
}


def distinct(names: list[str], palette: str) -> dict[str, Look]:
    """No two have the same colour, and those whose colours are close have different markers."""
    colours = sns.color_palette(palette, len(names)).as_hex()
    return dict(zip(names, map(Look, colours, cycle(MARKERS)), strict=True))


def setting_looks(settings: Iterable[str]) -> dict[str, Look]:
    names = list(dict.fromkeys(settings))
    return distinct(names, "colorblind" if len(names) <= 10 else "husl")


def method_looks(methods: Iterable[str]) -> dict[str, Look]:
    """TASML around a learner is a star in that learner's colour."""
    learners = {name: name if name in METHOD_LOOKS else name.removeprefix("tasml_") for name in methods}
    looks = METHOD_LOOKS | distinct(sorted(set(learners.values()) - METHOD_LOOKS.keys()), "husl")
    return {name: looks[own] if name == own else Look(looks[own].colour, "*") for name, own in learners.items()}
