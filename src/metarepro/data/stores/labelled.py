"""The store for labelled images and embeddings, which jobs memory-map.

A folder holds `x.npy`, with rows grouped by split and then by class, and `classes.json`.
"""

import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from metarepro.errors import InputError, some

SPLITS = ("train", "val", "test")
COLUMNS_FILE = "columns.json"
NUMBERS_PER_CHUNK = 2**20
# The classes that a task needs: in every split, or in those named.
Ways = int | dict[str, int]


class Class(NamedTuple):
    name: str
    split: str
    size: int


def in_store_order(classes: Iterable[Class]) -> list[Class]:
    return sorted(classes, key=lambda entry: (SPLITS.index(entry.split), entry.name))


def open_array(path: Path, shape: tuple[int, ...], dtype: DTypeLike) -> BinaryIO:
    """A .npy file to append the numbers to, in order. Unlike a memory map, it keeps none of them in memory."""
    file = path.open("wb")
    np.lib.format.write_array_header_1_0(file, {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape})
    return file


def append_to(folder: Path, classes: list[Class], row_shape: tuple[int, ...], dtype: DTypeLike) -> BinaryIO:
    """The file to write the rows to, class after class. `classes` must be in store order."""
    (folder / "classes.json").write_text(json.dumps(classes))
    return open_array(folder / "x.npy", (sum(entry.size for entry in classes), *row_shape), dtype)


def create(folder: Path, classes: list[Class], row_shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """The same store, as an array to fill."""
    append_to(folder, classes, row_shape, dtype).close()
    # NumPy extends a file that is shorter than its header says.
    return np.lib.format.open_memmap(folder / "x.npy", mode="r+")


def chunks(x: np.ndarray) -> list[slice]:
    """Runs of its rows that are small enough to copy."""
    step = max(1, NUMBERS_PER_CHUNK // math.prod(x.shape[1:]))
    return [slice(start, start + step) for start in range(0, len(x), step)]


def read_column_names(folder: Path) -> list[str] | None:
    """Of embeddings that came from a table."""
    file = folder / COLUMNS_FILE
    return json.loads(file.read_text()) if file.exists() else None


def unscalable(lengths: np.ndarray) -> np.ndarray:
    return np.asarray(~np.isfinite(lengths) | (lengths == 0))


def unit_length(x: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(x, axis=1, keepdims=True)
    if broken := np.count_nonzero(unscalable(lengths)):
        raise InputError(f"{broken} embeddings are zero or hold NaN, so they cannot be scaled to unit length.")
    return x / lengths


def require_episodes(classes: list[Class], ways: Ways, rows_per_class: int) -> None:
    needed = dict.fromkeys(SPLITS, ways) if isinstance(ways, int) else ways
    counts = {split: sum(entry.split == split for entry in classes) for split in SPLITS}
    problems = [
        f"the {split} split has {count} classes, and a task needs {needed[split]}: "
        "add classes, change the split or lower `ways`"
        for split, count in counts.items()
        if count < needed.get(split, 0)
    ]
    if problems:
        problems.append("`tasml.test_ways` sets the test tasks' classes alone, and with `train_on` every class tests")
    if small := {entry.name: entry.size for entry in classes if entry.size < rows_per_class}:
        problems.append(
            f"a task needs {rows_per_class} examples a class (shots + queries), and {some(small)} "
            f"have as few as {min(small.values())}: remove these classes or lower `shots` or `queries`"
        )
    if problems:
        raise InputError("; ".join(problems) + ".")


class LabelledSet:
    def __init__(self, folder: Path) -> None:
        self.classes = [Class(*entry) for entry in json.loads((folder / "classes.json").read_text())]
        # Copy-on-write, because torch refuses to share a read-only array.
        self.x: np.ndarray = np.load(folder / "x.npy", mmap_mode="c")
        self.sizes = np.array([entry.size for entry in self.classes])
        self.starts = np.cumsum(self.sizes) - self.sizes

    def class_ids(self, *splits: str) -> np.ndarray:
        return np.flatnonzero([entry.split in splits for entry in self.classes])

    def require_episodes(self, ways: Ways, rows_per_class: int) -> None:
        require_episodes(self.classes, ways, rows_per_class)

    def keep_first(self, rows: int) -> None:
        """From now on, this object offers at most `rows` of each class."""
        self.sizes = np.minimum(self.sizes, rows)

    def training_mean(self) -> np.ndarray:
        rows = self.sizes[self.class_ids("train")].sum()
        return np.asarray(self.x[:rows].mean(0, dtype=np.float64), np.float32)


def write(folder: Path, rows: Mapping[str, np.ndarray], splits: Mapping[str, str]) -> None:
    """Store a set that is already in memory, given the rows of each class."""
    order = in_store_order(Class(name, splits[name], len(rows[name])) for name in rows)
    first = rows[order[0].name]
    np.concatenate([rows[entry.name] for entry in order], out=create(folder, order, first.shape[1:], first.dtype))


def keep_rows(folder: Path, kept: np.ndarray) -> None:
    """Rewrites a store with only the rows that are true in `kept`, and the classes that still have any."""
    store = LabelledSet(folder)
    sizes = np.add.reduceat(kept, store.starts, dtype=int).tolist()
    classes = [entry._replace(size=size) for entry, size in zip(store.classes, sizes, strict=True) if size]
    # The map keeps the old rows readable under their new name.
    whole = (folder / "x.npy").rename(folder / "whole.npy")
    with append_to(folder, classes, store.x.shape[1:], store.x.dtype) as file:
        for rows in chunks(store.x):
            store.x[rows][kept[rows]].tofile(file)
    del store
    whole.unlink()
