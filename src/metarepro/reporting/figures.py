"""Each target's figure, drawn from its table alone."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from metarepro.component import Component
from metarepro.evidence.columns import naming_columns, swept_columns
from metarepro.evidence.wording import budget, method_name, paper_label, place_label
from metarepro.reporting.latex import latex_figure
from metarepro.reporting.panels import band, dots, lines
from metarepro.reporting.style import COLUMN_WIDTH, FIGURE_WIDTH, STYLE, Look, method_looks, setting_looks
from metarepro.reporting.table_files import notes_of, read_table
from metarepro.store.files import replacing

MOST_COLUMNS = 3
SPELLINGS: dict[str, Callable[..., str]] = {"dataset": str, "method": method_name, "shots": "{}-shot".format}


def grid(rows: int, columns: int, height: float = 2.0, **sharing: str) -> tuple[Figure, np.ndarray]:
    figure = Figure((FIGURE_WIDTH if columns > 1 else COLUMN_WIDTH, rows * height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)  # type: ignore[call-overload]


def wrapped_grid(panels: int, height: float, **sharing: str) -> tuple[Figure, np.ndarray]:
    columns = 2 if panels == 4 else min(panels, MOST_COLUMNS)
    figure, axes = grid(math.ceil(panels / columns), columns, height, **sharing)
    for unused in axes.flat[panels:]:
        unused.remove()
    return figure, axes.flat[:panels]


def facets(table: pd.DataFrame, *columns: str) -> list[tuple[str, pd.DataFrame]]:
    """(title, rows) for each combination of `columns`."""
    return [(place_label(rows.iloc[0], columns), rows) for _, rows in table.groupby(list(columns), sort=False)]


def by_method(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Look]]:
    """The table with a `series` for each method, and their looks."""
    looks = {method_name(method): look for method, look in method_looks(table["method"]).items()}
    return table.assign(series=table["method"].map(method_name)), looks


def comparison(table: pd.DataFrame) -> Figure:
    """A panel for each data set and number of shots. Beside it goes the paired gain, which is far less noisy."""
    groups, named_by, looks = facets(table, "dataset", "shots"), naming_columns(table), method_looks(table["method"])
    height = 0.7 + 0.17 * max(len(rows) for _, rows in groups)
    if table["gain"].isna().all():
        figure, axes = wrapped_grid(len(groups), height)
        axes = axes[:, None]
    else:
        figure, axes = grid(len(groups), 2, height, sharey="row")
    for (title, rows), panels in zip(groups, axes, strict=True):
        panels[0].set_title(title)
        for panel, value in zip(panels, ["mean", "gain"], strict=False):
            dots(panel, rows, value, named_by, looks)
    if len({tuple(label.get_text() for label in panel.get_yticklabels()) for panel in figure.axes}) == 1:
        for panel in figure.axes:
            panel.tick_params(labelleft=panel.get_subplotspec().is_first_col())  # type: ignore[union-attr]
    return figure


def adaptation_curves(table: pd.DataFrame) -> Figure:
    named_by = [column for column in swept_columns(table) if column != "step"]
    table = table.assign(series=table.apply(paper_label, axis=1, columns=named_by))
    groups, looks = facets(table, "dataset", "shots"), setting_looks(table["series"])
    figure, axes = grid(len(groups), 2)
    for (title, rows), panels in zip(groups, axes, strict=True):
        panels[0].set_title(title)
        for panel, value in zip(panels, ["mean", "gain"], strict=True):
            lines(panel, rows, value, "step", looks)
    return figure


def by_metric(table: pd.DataFrame, *, metrics: list[str], x: str, log: str, split_by: list[str]) -> Figure:
    """A row of panels for each value of `split_by`, with a panel for each metric and a line for each method."""
    table, looks = by_method(table)
    groups = facets(table, *split_by)
    figure, axes = grid(len(groups), len(metrics))
    for (title, rows), panels in zip(groups, axes, strict=True):
        panels[0].set_title(title)
        for panel, metric in zip(panels, metrics, strict=True):
            lines(panel, rows[rows["metric"] == metric], "mean", x, looks, log)
    return figure


def rate(table: pd.DataFrame) -> Figure:
    figure, ((panel,),) = grid(1, 1, height=2.3)
    table, looks = by_method(table)
    lines(panel, table, "mean", "bank", looks, "xy")
    tasml = table[table["method"] == "tasml"].sort_values("bank")
    bound = tasml["mean"].iloc[0] * (tasml["bank"] / tasml["bank"].iloc[0]) ** -0.25
    sns.lineplot(x=tasml["bank"], y=bound, color="black", linestyle=":", label="slope −1/4", legend=False, ax=panel)
    return figure


def fits(table: pd.DataFrame) -> Figure:
    table, looks = by_method(table)
    figure, axes = wrapped_grid(table["shots"].nunique() * table["example"].nunique(), height=1.8)
    for (title, rows), panel in zip(facets(table, "shots", "example"), axes, strict=True):
        truth, support = (rows[rows["metric"] == metric].drop_duplicates("x") for metric in ("truth", "support"))
        known = {"x": "x", "y": "mean", "color": "black", "legend": False, "ax": panel}
        sns.lineplot(truth, linestyle="--", linewidth=1, errorbar=None, label="truth", zorder=3, **known)
        sns.scatterplot(support, s=20, label="support", zorder=4, **known)
        for name, fit in rows[rows["metric"] == "prediction"].groupby("series", sort=False):
            label = f"{name} (seeds diverged)" if fit["diverged"].any() else name
            band(panel, fit, "mean", "x", color=looks[str(name)].colour, label=label)
        panel.set_title(title)
        panel.set(xlabel="x", ylabel="y")
    return figure


def add_legend(figure: Figure) -> None:
    entries = {str(line.get_label()): line for axes in figure.axes for line in axes.get_legend_handles_labels()[0]}
    if entries:
        # An entry's marker takes half an inch, and each character a sixteenth.
        columns = max(1, int(figure.get_figwidth() / (0.5 + max(map(len, entries)) / 16)))
        figure.legend(list(entries.values()), list(entries), loc="outside lower center", ncols=columns)
        figure.set_figheight(figure.get_figheight() + 0.1 + 0.18 * math.ceil(len(entries) / columns))


timing = partial(by_metric, metrics=["seconds", "mse"], x="inner_steps", log="", split_by=["degree", "shots"])


def footer(table: pd.DataFrame) -> str:
    """The sample size and budget, and every footnote, each with the rows that it concerns."""
    parts = [f"Means with 95% intervals; {budget(table)}."]
    notes = table.assign(note=table["note"].map(notes_of)).explode("note")
    for note, rows in notes.groupby("note", sort=False):
        names: list[str] = []
        scope = table
        for column, spelling in SPELLINGS.items():
            if rows[column].nunique() < min(scope[column].nunique(), 6):
                names += map(spelling, rows[column].unique())
            scope = scope[scope[column].isin(rows[column])]
        parts.append(f"[{', '.join(names)}] {note}" if names else str(note))
    return " ".join(parts)


def draw(table_file: Path, title: str, drawing: Component, files: Iterable[Path]) -> None:
    """The images hold neither title nor footnotes. A `.tex` file has them, as the caption."""
    table = read_table(table_file)
    with matplotlib.rc_context(STYLE):
        figure = drawing.build(table)
        add_legend(figure)
        for file in files:
            with replacing(file) as unfinished:
                if file.suffix == ".tex":
                    text = latex_figure(file.stem, f"{title}. {footer(table)}", figure.get_figwidth() > COLUMN_WIDTH)
                    unfinished.write_text(text, encoding="utf-8")
                else:
                    figure.savefig(unfinished, metadata={"CreationDate": None} if file.suffix == ".pdf" else None)
                    # Laying it out is half the work, and holds for the next format.
                    figure.set_layout_engine("none")
