"""Summary tables as CSV, with users' names kept as text in a spreadsheet."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from metarepro.evidence.columns import LABELS, REMARKS, STATISTICS, swept_columns
from metarepro.evidence.leads import TaskScores
from metarepro.store.files import replacing

TEXT = ["dataset", "method", "baseline", "chosen", "note"]
FORMULA_STARTS = tuple("=+-@\t\r'")
# Separates the footnotes in the `note` column.
BETWEEN_NOTES = " | "


def scores_file(table: Path) -> Path:
    return table.with_suffix(".scores.parquet")


def write_task_scores(scores: Sequence[pd.DataFrame], path: Path) -> None:
    """In about four bytes each: with float32's digits, but float64's range, which a user's units may need."""
    by_row = pd.concat(scores, keys=range(len(scores)), names=["row"]).reset_index("row")
    digits, exponent = np.frexp(by_row["value"].to_numpy(float))
    by_row = by_row.astype({"task": int}).assign(value=np.ldexp(digits.astype(np.float32).astype(float), exponent))
    encodings = {"task": "DELTA_BINARY_PACKED", "value": "BYTE_STREAM_SPLIT"}
    with replacing(path) as partial:
        by_row.to_parquet(partial, index=False, compression="zstd", use_dictionary=False, column_encoding=encodings)


def write_table(table: pd.DataFrame, path: Path, scores: Sequence[pd.DataFrame]) -> None:
    """`scores` has each row's, by seed and task.

    A spreadsheet would run a cell that starts like a formula, so those get a leading apostrophe.
    """
    write_task_scores(scores, scores_file(path))
    present = [column for column in REMARKS if column in table]
    table = table.reindex(columns=LABELS + swept_columns(table) + STATISTICS + present)
    table = table.map(lambda cell: f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell)
    for column in table.columns.intersection(["budget", "trials"]):
        table[column] = table[column].astype("Int64")
    with replacing(path) as partial:
        table.to_csv(partial, index=False, float_format="%.6g")


def read_table(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, dtype=dict.fromkeys(TEXT, str), keep_default_na=False, na_values=[""])
    for column in table.columns.intersection(TEXT):
        table[column] = table[column].fillna("")
    return table.map(lambda cell: cell.removeprefix("'") if isinstance(cell, str) else cell)


def with_scores(path: Path) -> pd.DataFrame:
    """The table, with each row's scores under `scores` if their file is beside it."""
    table = read_table(path)
    if scores_file(path).exists():
        by_row = {row: TaskScores(scores) for row, scores in pd.read_parquet(scores_file(path)).groupby("row")}
        table["scores"] = table.index.map(by_row)
    return table


def notes_of(note: str) -> list[str]:
    return list(filter(None, note.split(BETWEEN_NOTES)))


def read_tables(folder: Path, targets: Iterable[str] | None = None) -> dict[str, pd.DataFrame]:
    """By default, every built-in target's table that the folder holds."""
    if targets is None:
        # The jobs that read one table should not wait for this import.
        from metarepro.targets.catalogue import TARGETS

        targets = [target for target in TARGETS if (folder / f"{target}.csv").exists()]
    return {target: with_scores(folder / f"{target}.csv") for target in targets}
