"""The training curves behind a target: for each data set and number of shots, the loss and any validation score."""

import io
import math
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, MaxNLocator

from metarepro.evidence.metrics import metric
from metarepro.reporting.figures import add_legend, by_method, facets, grid
from metarepro.reporting.panels import label_log_axis
from metarepro.reporting.style import STYLE, Look
from metarepro.store.files import read_json
from metarepro.store.scores import CURVES_FILE, TRIALS_FILE

PANELS_A_ROW, TITLE_CHARACTERS = 4, 22


def read_curves(runs: Iterable[dict[str, Any]]) -> pd.DataFrame:
    """Each of `runs` has a `folder`, the `seeds` to take, and its cell's `labels`. A seed gives the trial that it kept.

    Runs of the first release have no curves.
    """
    found = []
    for run in runs:
        if (path := Path(run["folder"], CURVES_FILE)).exists():
            curves, kept = pd.read_csv(path), read_json(path.with_name(TRIALS_FILE))
            is_kept = curves["trial"] == curves["seed"].map(lambda seed, kept=kept: kept.get(str(seed), 0))
            found.append(curves[is_kept & curves["seed"].isin(run["seeds"])].assign(run=run["folder"], **run["labels"]))
    return pd.concat(found).replace([np.inf, -np.inf], np.nan) if found else pd.DataFrame()


def draw_panel(axes: Axes, curves: pd.DataFrame, column: str, label: str, looks: Mapping[str, Look]) -> None:
    for name, own in curves.groupby("series", sort=False):
        lines, (colour, marker) = own.groupby(["run", "seed"]), looks[str(name)]
        look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 3, "markevery": [-1], "label": name}
        look |= {"linewidth": 1 if len(lines) == 1 else 0.6, "markeredgewidth": 0, "legend": False}
        if own[column].notna().any():
            sns.lineplot(
                own.assign(line=lines.ngroup()), x="step", y=column, units="line", estimator=None, ax=axes, **look
            )
    axes.set(xlabel="step", ylabel=label, xlim=(0, None))
    axes.xaxis.set(major_locator=MaxNLocator(3, integer=True), major_formatter=EngFormatter(sep=""))
    values = curves[column].dropna()
    if values.max() > 10 * values.min() > 0:
        # One run that blows up would flatten all the others.
        axes.set(yscale="log", ylim=(values.min() / 1.3, min(1.3 * values.max(), 100 * values.median())))
        label_log_axis(axes.yaxis)


def curves_png(curves: pd.DataFrame, metric_name: str) -> bytes:
    score = "accuracy (%)" if metric(metric_name).is_percentage else "error"
    labels = {"loss": "training loss", "validation": f"validation {score}"}
    curves, looks = by_method(curves.reset_index(drop=True))
    panels = [
        (title, rows, column)
        for title, rows in facets(curves, "dataset", "shots")
        for column in labels
        if column == "loss" or rows[column].notna().any()
    ]
    with matplotlib.rc_context(STYLE | {"font.size": 7, "axes.titlesize": 7}):
        columns = min(max(len(panels), 2), PANELS_A_ROW)
        figure, axes = grid(math.ceil(len(panels) / columns), columns, height=1.7)
        for unused in axes.flat[len(panels) :]:
            unused.remove()
        for panel, (title, rows, column) in zip(axes.flat, panels, strict=False):
            draw_panel(panel, rows, column, labels[column], looks)
            panel.set_title(textwrap.fill(title, TITLE_CHARACTERS))
        add_legend(figure)
        figure.savefig(image := io.BytesIO(), format="png")
    return image.getvalue()
