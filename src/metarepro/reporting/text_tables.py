"""A summary table for reading, with its footnotes, and its Markdown and LaTeX files."""

import math
import re
from pathlib import Path

import pandas as pd

from metarepro.evidence.columns import LABELS, swept_columns
from metarepro.evidence.metrics import metric
from metarepro.evidence.wording import counted, estimate, plain, with_spread
from metarepro.reporting.latex import latex_table, shows_std
from metarepro.reporting.table_files import notes_of, read_table
from metarepro.store.files import replacing

ON_TABLES = {
    "rmse": ("RMSE", "#.3g"),
    "mae": ("MAE", "#.3g"),
    "r2": ("R²", ".3f"),
    "coverage": ("in 90% interval", ".1%"),
}


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text).replace("\n", " ")


def shown(row: pd.Series, column: str, form: str) -> str:
    return format(row[column], form) if pd.notna(row.get(column)) else ""


def for_reading(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table as text, without its empty columns, and the lines that go under it."""
    footnotes = list(dict.fromkeys(note for notes in table["note"] for note in notes_of(notes)))
    rows = []
    for _, row in table.iterrows():
        entry = {column: plain(row[column]) for column in [*LABELS, *swept_columns(table), "metric"]}
        validation = row.get("validation", math.nan)
        entry["validation"] = with_spread(validation, math.nan, row["metric"]) if pd.notna(validation) else ""
        entry["ours"] = estimate(row, "mean", "std" if shows_std(row) else "ci95")
        if row["diverged"] and row["n"]:
            entry["ours"] += f" ({row['diverged']} diverged)"
        entry["± over episodes"] = "" if pd.isna(row.get("episode_ci95")) else f"{row['episode_ci95']:.2f}"
        entry |= {heading: shown(row, column, form) for column, (heading, form) in ON_TABLES.items()}
        entry["paper"] = estimate(row, "paper", "paper_std")
        entry["gain"] = estimate(row, "gain", "gain_ci95", "+")
        entry["over"] = plain(row.get("baseline"))
        if "tuned_gain" in row:
            entry["gain over ls_tuned"] = estimate(row, "tuned_gain", "tuned_gain_ci95", "+")
        entry["effective M"] = plain(round(row.get("effective_m", float("nan")), 0))
        entry |= {"n": counted(row["n"], row["unit"]), "steps": plain(row["steps"])}
        entry["notes"] = ", ".join(str(footnotes.index(note) + 1) for note in notes_of(row["note"]))
        rows.append(entry)
    text = pd.DataFrame(rows)
    units = "classes" if metric(table["metric"].iloc[0]).is_percentage else "tasks"
    legend = {
        (True,): "± is the standard deviation over seeds.",
        (False,): f"± is the 95% interval over test {units}, and over seeds if there are several.",
        (False, True): "± is the standard deviation where n counts several seeds, and else the 95% interval.",
    }[tuple(sorted({shows_std(row) for _, row in table.iterrows()}))]
    if table["gain"].notna().any():
        legend += " A gain is paired on the same test tasks, and its ± is the 95% interval."
    return text.loc[:, (text != "").any()], [
        legend,
        *(f"({n}) {note}" for n, note in enumerate(footnotes, 1)),
    ]


def write_text_tables(path: Path, title: str, markdown: Path, latex: Path) -> None:
    text, footer = for_reading(table := read_table(path))
    header, *body = (" | ".join(map(markdown_text, row)) for row in [list(text.columns), *text.to_numpy().tolist()])
    grid = "\n".join(f"| {row} |" for row in [header, " | ".join(["---"] * text.shape[1]), *body])
    with replacing(markdown) as partial:
        partial.write_text(
            "\n\n".join([f"**{markdown_text(title)}**", grid, *map(markdown_text, footer)]) + "\n", encoding="utf-8"
        )
    with replacing(latex) as partial:
        partial.write_text(latex_table(table, path.stem, title), encoding="utf-8")
