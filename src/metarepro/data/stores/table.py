"""The store for a user's table.

`values.npy` is (columns, rows) in the user's units, with the inputs first. Its rows form *segments*: a task's rows or,
where time is held out, a task's rows in one period. Each fold has its own split of the segments, and its own scaling.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from metarepro.data.splits import TEST
from metarepro.data.stores.labelled import SPLITS
from metarepro.data.stores.table_columns import Column
from metarepro.data.stores.table_windows import Supports
from metarepro.errors import InputError, some

VALUES_FILE, SEGMENTS_FILE, TABLE_FILE, TIMES_FILE = "values.npy", "segments.npz", "table.json", "times.npy"
# Each row's place in the user's files, from 0, not counting empty rows. Stores of the first release lack it.
PLACES_FILE = "places.npy"
# The errors of fewer tasks than this are told apart by time instead, in this many stretches.
STRETCHES_OF_TIME = 20


class Segments(NamedTuple):
    """`tasks` are places in the list of task names. `parts` is (folds, segments), of places in SPLITS."""

    starts: np.ndarray
    sizes: np.ndarray
    tasks: np.ndarray
    parts: np.ndarray

    def supports(self, times: np.ndarray, shots: int, fold: int = 0) -> Supports:
        return Supports(times, self.starts, self.sizes, self.tasks, self.parts[fold], shots)

    def span(self, times: np.ndarray, part: int) -> tuple[int, int]:
        """A period's first time, and one past its last."""
        starts, sizes = self.starts[self.parts[0] == part], self.sizes[self.parts[0] == part]
        return int(times[starts].min()), int(times[starts + sizes - 1].max()) + 1

    def has_short_test_period(self, times: np.ndarray) -> bool:
        return len(range(*self.span(times, TEST))) < STRETCHES_OF_TIME

    def require_episodes(
        self, shots: int, names: list[str], source: str, times: np.ndarray | None, in_periods: bool
    ) -> None:
        rows = np.bincount(self.tasks, self.sizes).astype(int)
        if len(small := np.flatnonzero((rows > 0) & (rows <= shots))):
            raise InputError(
                f"In {source}, a task needs {shots + 1} complete rows ({shots} shots and a query), and "
                f"{some(names[task] for task in small)} have as few as {rows[small].min()}. "
                f"Lower `shots`, or {'set `small_tasks: drop`' if rows.max() > shots else 'check `task`'}."
            )
        is_usable = self.sizes > shots if times is None else self.supports(times, shots).counts > 0
        if not (in_periods or is_usable.all()):
            raise InputError(
                f"In {source}, {some(names[task] for task in self.tasks[~is_usable])} have no row that is later than "
                f"their first {shots}. Add a finer column to `order`, or lower `shots`."
                + " Or set `small_tasks: drop`."
                * bool(is_usable.any())
            )
        for part, split in enumerate(SPLITS):
            if not ((self.parts == part) & is_usable).any(1).all():
                raise InputError(
                    f"In {source}, no task has {shots} complete rows and then a later one in the {split} period. "
                    "Lower `shots`, add a finer column to `order`, or set `holdout: tasks`."
                    if in_periods
                    else f"In {source}, the {split} split gets none of the {len(self.tasks)} tasks. "
                    "Add tasks, or change `split` or `folds`. Folds need 3 tasks, and one random split needs 4."
                )


class Table:
    def __init__(self, folder: Path, fold: int) -> None:
        described = json.loads((folder / TABLE_FILE).read_text())
        self.folder, self.source, self.task_names = folder, described["source"], described["tasks"]
        columns = [Column(*column) for column in described["folds"][fold]]
        self.inputs, self.outputs = columns[: described["inputs"]], columns[described["inputs"] :]
        # Copy-on-write, because torch refuses to share a read-only array.
        self.values: np.ndarray = np.load(folder / VALUES_FILE, mmap_mode="c")
        with np.load(folder / SEGMENTS_FILE) as arrays:
            self.segments = Segments(**arrays)
        # Whole numbers that rise with time, and are equal for rows of one time.
        self.times: np.ndarray | None = np.load(folder / TIMES_FILE, mmap_mode="r") if described["ordered"] else None

    def column(self, position: int) -> np.ndarray:
        """Mapped on its own, so that a pass over all columns holds only one in memory."""
        return np.asarray(np.load(self.folder / VALUES_FILE, mmap_mode="r")[position])

    def columns(self) -> Iterator[np.ndarray]:
        return map(self.column, range(len(self.values)))
