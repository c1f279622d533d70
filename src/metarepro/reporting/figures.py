"""Each target's figure, drawn from its table alone."""

import math
import textwrap
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from metarepro.component import Component
from metarepro.evidence.columns import swept_columns
from metarepro.evidence.wording import budget, place_label
from metarepro.reporting.panels import dots, lines
from metarepro.reporting.style import FIGURE_WIDTH, STYLE, method_look
from metarepro.reporting.table_files import notes_of, read_table
from metarepro.store.files import replacing

MOST_COLUMNS = 3
TITLE_CHARACTERS, FOOTER_CHARACTERS = 90, 130


def grid(rows: int, columns: int, height: float = 2.0, **sharing: str) -> tuple[Figure, np.ndarray]:
    """The panels go in a subfigure, so that its legend clears the figure's footer."""
    figure = Figure((FIGURE_WIDTH, rows * height + 0.3), layout="constrained")
    body = figure.add_subfigure(figure.add_gridspec()[0])
    return figure, body.subplots(rows, columns, squeeze=False, **sharing)  # type: ignore[call-overload]


def wrapped_grid(panels: int, height: float, **sharing: str) -> tuple[Figure, np.ndarray]:
    columns = 2 if panels == 4 else min(panels, MOST_COLUMNS)
    figure, axes = grid(math.ceil(panels / columns), columns, height, **sharing)
    for unused in axes.flat[panels:]:
        unused.remove()
    return figure, axes.flat[:panels]


def facets(table: pd.DataFrame, *columns: str) -> list[tuple[str, pd.DataFrame]]:
    """(title, rows) for each combination of `columns`."""
    return [(place_label(rows.iloc[0], columns), rows) for _, rows in table.groupby(list(columns), sort=False)]


def comparison(table: pd.DataFrame) -> Figure:
    """A panel for each data set and number of shots. Beside it goes the paired gain, which is far less noisy."""
    groups, swept = facets(table, "dataset", "shots"), swept_columns(table)
    named_by = swept if swept and table["method"].nunique() == 1 else ["method", *swept]
    height = 0.7 + 0.17 * max(len(rows) for _, rows in groups)
    if table["gain"].isna().all():
        figure, axes = wrapped_grid(len(groups), height)
        axes = axes[:, None]
    else:
        figure, axes = grid(len(groups), 2, height, sharey="row")
    for (title, rows), panels in zip(groups, axes, strict=True):
        panels[0].set_title(title)
        for panel, value in zip(panels, ["mean", "gain"], strict=False):
            dots(panel, rows, value, named_by)
    return figure


def adaptation_curves(table: pd.DataFrame) -> Figure:
    groups = facets(table, "dataset", "shots")
    figure, axes = grid(len(groups), 2)
    for (title, rows), panels in zip(groups, axes, strict=True):
        panels[0].set_title(title)
        for panel, value in zip(panels, ["mean", "gain"], strict=True):
            lines(panel, rows, value, "step", [column for column in swept_columns(table) if column != "step"])
    return figure


def by_metric(table: pd.DataFrame, *, metrics: list[str], x: str, log: str, split_by: list[str]) -> Figure:
    """A row of panels for each value of `split_by`, with a panel for each metric and a line for each method."""
    groups = facets(table, *split_by)
    figure, axes = grid(len(groups), len(metrics))
    for (title, rows), panels in zip(groups, axes, strict=True):
        panels[0].set_title(title)
        for panel, metric in zip(panels, metrics, strict=True):
            lines(panel, rows[rows["metric"] == metric], "mean", x, ["method"], log)
    return figure


def rate(table: pd.DataFrame) -> Figure:
    figure, ((panel,),) = grid(1, 1, height=2.8)
    lines(panel, table, "mean", "bank", ["method"], "xy")
    tasml = table[table["method"] == "tasml"].sort_values("bank")
    bound = tasml["mean"].iloc[0] * (tasml["bank"] / tasml["bank"].iloc[0]) ** -0.25
    panel.plot(tasml["bank"], bound, "k:", label="the theorem's slope, −1/4")
    return figure


def fits(table: pd.DataFrame) -> Figure:
    figure, axes = wrapped_grid(table["shots"].nunique() * table["example"].nunique(), height=1.8)
    for (title, rows), panel in zip(facets(table, "shots", "example"), axes, strict=True):
        truth, support = (rows[rows["metric"] == metric].drop_duplicates("x") for metric in ("truth", "support"))
        panel.plot(truth["x"], truth["mean"], "k--", linewidth=1, label="truth", zorder=3)
        panel.plot(support["x"], support["mean"], "ko", label="support", zorder=4)
        for method, fit in rows[rows["metric"] == "prediction"].groupby("method", sort=False):
            colour, error = method_look(str(method)).colour, fit["ci95"].fillna(0)
            label = f"{method} (seeds diverged)" if fit["diverged"].any() else method
            panel.plot(fit["x"], fit["mean"], color=colour, label=label)
            panel.fill_between(fit["x"], fit["mean"] - error, fit["mean"] + error, color=colour, alpha=0.15, lw=0)
        panel.set_title(title)
        panel.set(xlabel="x", ylabel="y")
    return figure


def add_legend(figure: Figure) -> None:
    entries = {str(line.get_label()): line for axes in figure.axes for line in axes.get_legend_handles_labels()[0]}
    if entries:
        columns = 4 if max(map(len, entries)) < 26 else 3
        figure.subfigs[0].legend(list(entries.values()), list(entries), loc="outside lower center", ncols=columns)
        figure.set_figheight(figure.get_figheight() + 0.1 + 0.18 * math.ceil(len(entries) / columns))


timing = partial(by_metric, metrics=["seconds", "mse"], x="inner_steps", log="", split_by=["degree", "shots"])


def footer(table: pd.DataFrame) -> str:
    """The sample size and budget, and every footnote, each with the rows that it concerns."""
    parts = [f"Means with 95% intervals; {budget(table)}."]
    notes = table.assign(note=table["note"].map(notes_of)).explode("note")
    for note, rows in notes.groupby("note", sort=False):
        names: list[str] = []
        scope = table
        for column, spelling in {"dataset": "{}", "method": "{}", "shots": "{}-shot"}.items():
            if rows[column].nunique() < min(scope[column].nunique(), 6):
                names += map(spelling.format, rows[column].unique())
            scope = scope[scope[column].isin(rows[column])]
        parts.append(f"[{', '.join(names)}] {note}" if names else str(note))
    return " ".join(parts)


def draw(table_file: Path, title: str, drawing: Component, images: Iterable[Path]) -> None:
    table = read_table(table_file)
    with matplotlib.rc_context(STYLE):
        figure = drawing.build(table)
        add_legend(figure)
        note = textwrap.fill(footer(table), FOOTER_CHARACTERS)
        figure.set_figheight(figure.get_figheight() + 0.12 * len(note.splitlines()))
        figure.suptitle(textwrap.fill(title, TITLE_CHARACTERS), x=0.01, ha="left", fontsize=10)
        figure.supxlabel(note, x=0.01, ha="left", fontsize=7, color="0.25")
        for image in images:
            with replacing(image) as unfinished:
                figure.savefig(unfinished, metadata={"CreationDate": None} if image.suffix == ".pdf" else None)
