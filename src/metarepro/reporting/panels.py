"""The kinds of panel that figures are made of. Bars and bands are 95% intervals."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, NullFormatter

from metarepro.evidence.metrics import metric
from metarepro.evidence.wording import plain, settings_label
from metarepro.reporting.style import AXIS_LABELS, GREY, SETTING_LOOKS, method_look


def value_label(rows: pd.DataFrame, value: str) -> str:
    measure = metric(rows["metric"].iloc[0])
    if value == "mean":
        return measure.label
    baselines = rows.loc[rows[value].notna(), "baseline"].unique()
    over = baselines[0] if len(baselines) == 1 else "the unconditional learner"
    return f"paired gain over {over}" + (" (points)" if measure.is_percentage else "")


def errors_of(rows: pd.DataFrame, value: str) -> pd.Series:
    return rows["ci95" if value == "mean" else f"{value}_ci95"].fillna(0)


def label_log_axis(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 3) if high > 15 * low else (1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def dots(axes: Axes, rows: pd.DataFrame, value: str, named_by: list[str]) -> None:
    """One line of the panel for each row of the table."""
    labels = []
    for position, ((_, row), error) in enumerate(zip(rows.iterrows(), errors_of(rows, value), strict=True)):
        colour, marker = method_look(row["method"])
        axes.errorbar(row[value], position, xerr=error, marker=marker, markersize=5, color=colour, capsize=2)
        labels.append(settings_label(row, named_by) + (f" ({row['diverged']} diverged)" if row["diverged"] else ""))
    if value != "mean":
        axes.axvline(0, color=GREY, linewidth=0.8)
    elif rows["paper"].notna().any():
        axes.plot(rows["paper"], range(len(rows)), "k|", markersize=10, label="the paper's number", zorder=1.9)
    if value == "mean" and "validation" in rows:
        axes.plot(rows["validation"], range(len(rows)), "ko", fillstyle="none", ms=7, label="on validation tasks")
    axes.set_yticks(range(len(rows)), labels)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=value_label(rows, value))
    if value == "mean" and rows["mean"].max() > 10 * rows["mean"].min() > 0:
        shown = pd.concat(
            [rows["mean"], rows["mean"] + errors_of(rows, value), rows["paper"], rows.get("validation", rows["mean"])]
        )
        axes.set(xscale="log", xlim=(shown.min() / 2, 1.3 * shown.max()))
        label_log_axis(axes.xaxis)


def lines(axes: Axes, rows: pd.DataFrame, value: str, x: str, named_by: list[str], log: str = "") -> None:
    """One line for each combination of `named_by`. `log` names the axes that are logarithmic."""
    # A value that is zero but for rounding would take up most of a log axis.
    log_y = "y" in log and (rows[value].dropna() > 1e-9 * abs(rows[value].max())).all() and rows[value].notna().any()
    for index, (_, series) in enumerate(rows.groupby(named_by, sort=False, dropna=False)):
        series, first = series.sort_values(x), series.iloc[0]
        by_method = named_by == ["method"]
        colour, marker = method_look(first["method"]) if by_method else SETTING_LOOKS[index % len(SETTING_LOOKS)]
        label = settings_label(first, named_by) + (" (seeds diverged)" if series["diverged"].any() else "")
        centre, error = series[value], errors_of(series, value)
        # On a log axis a band that reaches zero would stretch the scale without end.
        lower = np.maximum(centre - error, centre / 10) if log_y else centre - error
        axes.plot(series[x], centre, marker=marker, markevery=1 + len(series) // 12, color=colour, label=label)
        if len(series) > 1:
            axes.fill_between(series[x], lower, centre + error, color=colour, alpha=0.13, linewidth=0)
        elif centre.notna().all():
            # A method without this setting, such as LAVA among CAVIA's step counts, is a level to compare with.
            axes.axhline(centre.item(), color=colour, linestyle="--")
            axes.axhspan(np.asarray(lower).item(), (centre + error).item(), color=colour, alpha=0.13, linewidth=0)
    if value != "mean":
        axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set(xlabel=AXIS_LABELS.get(x, x), ylabel=value_label(rows, value))
    if "x" in log:
        axes.set_xscale("log")
        label_log_axis(axes.xaxis)
    if log_y:
        axes.set_yscale("log")
        label_log_axis(axes.yaxis)
    elif value == "mean" and not metric(rows["metric"].iloc[0]).is_percentage and (rows[value] >= 0).all():
        axes.set_ylim(bottom=0)
    if (ticks := sorted(rows[x].unique())) and len(ticks) <= (5 if "x" in log else 9):
        axes.set_xticks(ticks, map(plain, ticks))
        axes.set_xticks([], minor=True)
