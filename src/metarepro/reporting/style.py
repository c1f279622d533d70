"""The look that all figures share. Colours are Okabe and Ito's and Paul Tol's, safe for colour-blind readers."""

import zlib
from typing import Any

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.92",
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "savefig.dpi": 150,
}

PALETTE = ["#D55E00", "#0072B2", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#332288", "#882255", "#999933"]
MARKERS = "osD^vP<X>"
GREY = "#555555"
METHOD_COLOURS = {
    **dict(zip(["lava", "cavia", "maml", "ridge", "hypernetwork", "anil", "meta_sgd"], PALETTE, strict=False)),
    **dict(zip(["tasml", "tasml_tuned", "tasml_nearest", "tasml_random", "tasml_released"], PALETTE, strict=False)),
    **dict.fromkeys(["ls", "ls_tuned", "raw", "unconditional", "no_adaptation"], GREY),
}

AXIS_LABELS = {
    "accuracy": "accuracy (%)",
    "mse": "mean squared error",
    "mse_noisy": "error with noisy labels",
    "mse_increase": "error added by the noise",
    "seconds": "seconds a training step",
    "excess_risk": "excess risk",
    "variance": "parameter variance (relative)",
    "squared_bias": "squared parameter bias (relative)",
    "prediction_variance": "prediction variance",
    "step": "adaptation step",
    "support": "support points at test time",
    "bank": "training tasks, N",
    "inner_steps": "inner steps",
}


def method_colour(method: str) -> str:
    if method not in METHOD_COLOURS:
        method = method.removeprefix("tasml_")
    return METHOD_COLOURS.get(method, PALETTE[5 + zlib.crc32(method.encode()) % 4])


def literal(text: str) -> str:
    """matplotlib reads text between dollar signs as mathematics."""
    return text.replace("$", r"\$")
