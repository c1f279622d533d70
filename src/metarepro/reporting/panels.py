"""The kinds of panel that figures are made of. Bars and bands are 95% intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullFormatter

from metarepro.evidence.metrics import metric
from metarepro.evidence.wording import method_name, paper_label, plain
from metarepro.reporting.style import AXIS_LABELS, GREY, Look

# seaborn makes intervals from samples. Of a mean and the two ends of its interval, this gives back just those.
AS_GIVEN: dict[str, Any] = {"estimator": "median", "errorbar": ("pi", 100), "legend": False}


def value_label(rows: pd.DataFrame, value: str) -> str:
    measure = metric(rows["metric"].iloc[0])
    if value == "mean":
        return measure.label
    baselines = rows.loc[rows[value].notna(), "baseline"].unique()
    over = " / ".join(map(method_name, baselines[0].split(" / "))) if len(baselines) == 1 else "the baseline"
    return f"paired gain over {over}" + (" (points)" if measure.is_percentage else "")


def limits_of(rows: pd.DataFrame, value: str) -> tuple[float, float]:
    """What the quantity can be. Gains and predictions have either sign, and so may an added error."""
    measure = metric(rows["metric"].iloc[0])
    if value != "mean" or rows["metric"].iloc[0] == "prediction" or (rows[value] < 0).any():
        return -np.inf, np.inf
    return 0, 100 if measure.is_percentage else np.inf


def with_ends(rows: pd.DataFrame, value: str, is_log: bool = False) -> pd.DataFrame:
    """Each row three times: with its value, and with each end of its interval."""
    centre, error = rows[value], rows["ci95" if value == "mean" else f"{value}_ci95"].fillna(0)
    lowest, highest = limits_of(rows, value)
    # On a log axis a band that reaches zero would stretch the scale without end.
    ends = np.maximum(centre - error, centre / 10 if is_log else lowest), np.minimum(centre + error, highest)
    return pd.concat([rows.assign(**{value: one}) for one in (centre, *ends)], ignore_index=True)


def label_log_axis(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 3) if high > 15 * low else (1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def dots(axes: Axes, rows: pd.DataFrame, value: str, named_by: list[str], looks: Mapping[str, Look]) -> None:
    """One line of the panel for each row of the table."""
    rows, places = rows.assign(place=range(len(rows))), range(len(rows))
    for method, own in rows.dropna(subset=value).groupby("method", sort=False):
        colour, marker = looks[str(method)]
        look: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 5, "markeredgewidth": 0}
        look |= {"linestyle": "none", "orient": "h", "native_scale": True, "err_kws": {"linewidth": 1.2}}
        sns.pointplot(with_ends(own, value), x=value, y="place", ax=axes, **look, **AS_GIVEN)
    if value != "mean":
        axes.axvline(0, color=GREY, linewidth=0.8)
    others = {
        "paper": {"marker": "|", "s": 90, "color": "black", "linewidth": 1, "label": "the paper's number"},
        "validation": {"s": 40, "facecolor": "none", "edgecolor": "black", "label": "on validation tasks"},
    }
    beside = [column for column in others if value == "mean" and column in rows and rows[column].notna().any()]
    for column in beside:
        sns.scatterplot(rows, x=column, y="place", legend=False, ax=axes, **others[column])
    for _, row in rows[(rows["diverged"] > 0) & (value == "mean")].iterrows():
        at_the_right = {"transform": axes.get_yaxis_transform(), "ha": "right", "va": "center", "fontsize": 7}
        axes.text(1, row["place"], f"{row['diverged']} diverged", **at_the_right)  # type: ignore[arg-type]
    axes.set_yticks(places, [paper_label(row, named_by) for _, row in rows.iterrows()])
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=value_label(rows, value), ylabel="")
    if value == "mean" and rows["mean"].max() > 10 * rows["mean"].min() > 0:
        least, most = rows[["mean", *beside]].min().min(), with_ends(rows, value)[["mean", *beside]].max().max()
        axes.set(xscale="log", xlim=(least / 2, 1.3 * most))
        label_log_axis(axes.xaxis)
    else:
        axes.set_xlim(*np.clip(axes.get_xlim(), *limits_of(rows, value)))


def band(axes: Axes, series: pd.DataFrame, value: str, x: str, is_log: bool = False, **look: Any) -> None:
    shade = {"alpha": 0.13, "linewidth": 0}
    sns.lineplot(with_ends(series, value, is_log), x=x, y=value, err_kws=shade, ax=axes, **look, **AS_GIVEN)


def lines(axes: Axes, rows: pd.DataFrame, value: str, x: str, looks: Mapping[str, Look], log: str = "") -> None:
    """One line for each `series` of the rows. `log` names the axes that are logarithmic."""
    # A value that is zero but for rounding would take up most of a log axis.
    log_y = "y" in log and (rows[value].dropna() > 1e-9 * abs(rows[value].max())).all() and rows[value].notna().any()
    for name, series in rows.groupby("series", sort=False):
        colour, marker = looks[str(name)]
        label = f"{name} (seeds diverged)" if series["diverged"].any() else name
        marks = {"marker": marker, "markevery": 1 + len(series) // 12, "markeredgewidth": 0}
        band(axes, series, value, x, bool(log_y), color=colour, label=label, **marks)
        if len(series) == 1 and series[value].notna().all():
            # A method without this setting, such as LAVA among CAVIA's step counts, is a level to compare with.
            level, *ends = with_ends(series, value, bool(log_y))[value]
            axes.axhline(level, color=colour, linestyle="--")
            axes.axhspan(*ends, color=colour, alpha=0.13, linewidth=0)
    if value != "mean":
        axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel=AXIS_LABELS.get(x, x), ylabel=value_label(rows, value))
    if "x" in log:
        axes.set_xscale("log")
        label_log_axis(axes.xaxis)
    if log_y:
        axes.set_yscale("log")
        axes.autoscale(axis="y")
        label_log_axis(axes.yaxis)
    elif limits_of(rows, value) == (0, np.inf):
        axes.set_ylim(bottom=0)
    else:
        axes.set_ylim(*np.clip(axes.get_ylim(), *limits_of(rows, value)))
    if (ticks := sorted(rows[x].unique())) and len(ticks) <= (5 if "x" in log else 9):
        axes.set_xticks(ticks, map(plain, ticks))
        axes.set_xticks([], minor=True)
