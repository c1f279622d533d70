"""Summary tables as CSV, with users' names kept as text in a spreadsheet."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from metarepro.reporting.layouts import TITLES
from metarepro.store.files import replacing

LABELS = ["dataset", "method", "shots"]
STATISTICS = [
    "metric",
    "mean",
    "std",
    "ci95",
    "n",
    "unit",
    "steps",
    "paper",
    "paper_std",
    "gain",
    "gain_ci95",
]
REMARKS = ["baseline", "tuned_gain", "tuned_gain_ci95", "effective_m", "diverged", "note"]
TEXT = ["dataset", "method", "baseline", "note"]
# Separates the footnotes in the `note` column.
BETWEEN_NOTES = " | "


def swept_columns(table: pd.DataFrame) -> list[str]:
    return [column for column in table.columns if column not in LABELS + STATISTICS + REMARKS]


def write_table(table: pd.DataFrame, path: Path) -> None:
    """A spreadsheet would run a cell that starts like a formula, so those get a leading apostrophe."""
    present = [column for column in REMARKS if column in table]
    table = table.reindex(columns=LABELS + swept_columns(table) + STATISTICS + present)
    for column in table.columns.intersection(TEXT):
        table[column] = table[column].fillna("").astype(str).str.replace(r"^(?=[=+\-@\t\r'])", "'", regex=True)
    with replacing(path) as partial:
        table.to_csv(partial, index=False, float_format="%.6g")


def read_table(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, dtype=dict.fromkeys(TEXT, str), keep_default_na=False, na_values=[""])
    for column in table.columns.intersection(TEXT):
        table[column] = table[column].fillna("").str.removeprefix("'")
    return table


def notes_of(note: str) -> list[str]:
    return list(filter(None, note.split(BETWEEN_NOTES)))


def read_tables(folder: Path, targets: Iterable[str] | None = None) -> dict[str, pd.DataFrame]:
    """By default, every target's table that the folder holds."""
    if targets is None:
        targets = [target for target in TITLES if (folder / f"{target}.csv").exists()]
    return {target: read_table(folder / f"{target}.csv") for target in targets}
