"""Each row's predictions on a user's table, and the episodes behind them, on which other models can be scored."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from metarepro.data.stores.labelled import SPLITS
from metarepro.data.stores.table import PLACES_FILE, Table
from metarepro.store.files import replacing
from metarepro.store.scores import PREDICTIONS_FILE


class Fold:
    """One `score_table` run, and the table that it read."""

    def __init__(self, cell: dict[str, Any], number: int, store: Path) -> None:
        self.labels, self.table = cell["labels"] | {"fold": number}, Table(store, number)
        self.arrays = dict(np.load(Path(cell["runs"][number]["folder"], PREDICTIONS_FILE)))
        self.rows, sizes = self.arrays["rows"], self.arrays["sizes"]
        self.episodes = np.arange(len(sizes)).repeat(sizes)
        self.is_query = np.arange(len(self.rows)) - (sizes.cumsum() - sizes).repeat(sizes) >= self.labels["shots"]

    def described(self, rows: np.ndarray, **columns: Any) -> pd.DataFrame:
        segments, places = self.table.segments, self.table.folder / PLACES_FILE
        tasks = segments.tasks[np.searchsorted(segments.starts, rows, side="right") - 1]
        row = np.load(places, mmap_mode="r")[rows] if places.exists() else [None] * len(rows)
        names = pd.Categorical.from_codes(tasks, pd.Index(self.table.task_names))
        return pd.DataFrame(self.labels | {"task": names, "row": pd.array(row, dtype="Int64")} | columns)

    def roles(self) -> Iterator[pd.DataFrame]:
        parts = self.table.segments.parts[self.labels["fold"]].repeat(self.table.segments.sizes)
        for split in ("train", "val"):
            rows = np.flatnonzero(parts == SPLITS.index(split))
            yield self.described(rows, role=split, episode=pd.array([None] * len(rows), dtype="Int64"))
        roles = np.where(self.is_query, "query", "support")
        yield self.described(self.rows, role=roles, episode=pd.array(self.episodes, dtype="Int64"))

    def predictions(self) -> Iterator[pd.DataFrame]:
        rows = self.rows[self.is_query]
        shared = self.described(rows, episode=self.episodes[self.is_query])
        for seed, scaled in zip(self.arrays["seeds"], self.arrays["scaled"], strict=True):
            for index, output in enumerate(self.table.outputs):
                centre, half = scaled[:, index].T.astype(float) * output.spread
                centre += output.mean
                actual = self.table.values[len(self.table.inputs) + index, rows]
                numbers = {"actual": actual, "predicted": centre, "low": centre - half, "high": centre + half}
                yield shared.assign(seed=seed, output=output.name, **numbers)


def write_parts(path: Path, frames: Iterator[pd.DataFrame]) -> None:
    """One at a time, since all methods together may not fit in memory."""
    first = pa.Table.from_pandas(next(frames), preserve_index=False)
    schema = first.schema.set(first.schema.get_field_index("task"), pa.field("task", pa.string())).remove_metadata()
    with replacing(path) as partial, parquet.ParquetWriter(partial, schema, compression="zstd") as writer:
        writer.write_table(first.cast(schema))
        for frame in frames:
            writer.write_table(pa.Table.from_pandas(frame, preserve_index=False).cast(schema))


def write_predictions(manifest: Path, predictions: Path, episodes: Path) -> None:
    cells = [cell for cell in json.loads(manifest.read_text(encoding="utf-8"))["cells"] if cell["table"]]
    # All methods have the same episodes.
    one_each = {(cell["labels"]["dataset"], cell["labels"]["shots"]): cell for cell in cells}

    def folds(cells: Any) -> Iterator[Fold]:
        return (Fold(cell, number, Path(cell["table"])) for cell in cells for number in range(len(cell["runs"])))

    write_parts(predictions, (frame for fold in folds(cells) for frame in fold.predictions()))
    write_parts(episodes, (frame.drop(columns="method") for fold in folds(one_each.values()) for frame in fold.roles()))
