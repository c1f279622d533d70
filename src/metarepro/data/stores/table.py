"""The store for a user's table.

`values.npy` is (columns, rows) in the user's units, with the inputs first. Its rows form *segments*: a task's rows or,
in a table with an order, a task's rows in one period. Each fold has its own split of the segments, and its own scaling.
"""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from metarepro.data.stores.labelled import SPLITS
from metarepro.data.stores.table_columns import Column
from metarepro.errors import InputError, some

VALUES_FILE, SEGMENTS_FILE, TABLE_FILE, TIMES_FILE = "values.npy", "segments.npz", "table.json", "times.npy"


class Segments(NamedTuple):
    """`tasks` are places in the list of task names. `parts` is (folds, segments), of places in SPLITS."""

    starts: np.ndarray
    sizes: np.ndarray
    tasks: np.ndarray
    parts: np.ndarray

    def require_episodes(self, shots: int, names: list[str], source: str, ordered: bool) -> None:
        rows = np.bincount(self.tasks, self.sizes).astype(int)
        if len(small := np.flatnonzero((rows > 0) & (rows <= shots))):
            raise InputError(
                f"In {source}, a task needs {shots + 1} complete rows ({shots} shots and a query), and "
                f"{some(names[task] for task in small)} have as few as {rows[small].min()}. "
                "Set `small_tasks: drop`, or lower `shots`."
            )
        for part, split in enumerate(SPLITS):
            if not ((self.parts == part) & (self.sizes > shots)).any(1).all():
                raise InputError(
                    f"In {source}, no task has {shots + 1} complete rows in the {split} period. Lower `shots`, "
                    "or leave out `order` to split by task."
                    if ordered
                    else f"In {source}, the {split} split gets none of the {len(self.tasks)} tasks. "
                    "Add tasks, or change `split` or `folds`. A random split needs 4."
                )


class Table:
    def __init__(self, folder: Path, fold: int) -> None:
        described = json.loads((folder / TABLE_FILE).read_text())
        self.source, self.task_names = described["source"], described["tasks"]
        columns = [Column(*column) for column in described["folds"][fold]]
        self.inputs, self.outputs = columns[: described["inputs"]], columns[described["inputs"] :]
        # Copy-on-write, because torch refuses to share a read-only array.
        self.values: np.ndarray = np.load(folder / VALUES_FILE, mmap_mode="c")
        with np.load(folder / SEGMENTS_FILE) as arrays:
            self.segments = Segments(**arrays)
        # Each row's place among the table's distinct times.
        self.times: np.ndarray | None = np.load(folder / TIMES_FILE, mmap_mode="r") if described["ordered"] else None
