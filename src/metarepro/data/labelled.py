"""The store for labelled images and embeddings, which jobs memory-map.

A folder holds `x.npy`, with rows grouped by split and then by class, and `classes.json`.
"""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from metarepro.errors import InputError, some

SPLITS = ("train", "val", "test")


class Class(NamedTuple):
    name: str
    split: str
    size: int


def in_store_order(classes: Iterable[Class]) -> list[Class]:
    return sorted(classes, key=lambda entry: (SPLITS.index(entry.split), entry.name))


def create(folder: Path, classes: list[Class], row_shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """The array to fill, class after class. `classes` must be in store order."""
    (folder / "classes.json").write_text(json.dumps(classes))
    shape = (sum(entry.size for entry in classes), *row_shape)
    return np.lib.format.open_memmap(folder / "x.npy", mode="w+", dtype=dtype, shape=shape)


def unit_length(x: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(x, axis=1, keepdims=True)
    broken = np.count_nonzero(~np.isfinite(lengths) | (lengths == 0))
    if broken:
        raise InputError(f"{broken} embeddings are zero or hold NaN, so they cannot be scaled to unit length.")
    return x / lengths


class LabelledSet:
    def __init__(self, folder: Path) -> None:
        self.classes = [Class(*entry) for entry in json.loads((folder / "classes.json").read_text())]
        # Copy-on-write, because torch refuses to share a read-only array.
        self.x: np.ndarray = np.load(folder / "x.npy", mmap_mode="c")
        self.sizes = np.array([entry.size for entry in self.classes])
        self.starts = np.cumsum(self.sizes) - self.sizes

    def class_ids(self, *splits: str) -> np.ndarray:
        return np.flatnonzero([entry.split in splits for entry in self.classes])

    def require_episodes(self, ways: int, rows_per_class: int) -> None:
        problems = [
            f"the {split} split has {len(self.class_ids(split))} classes, and a task needs {ways}: "
            "add classes, change the split or lower `ways`"
            for split in SPLITS
            if len(self.class_ids(split)) < ways
        ]
        if small := [entry.name for entry in self.classes if entry.size < rows_per_class]:
            problems.append(
                f"a task needs {rows_per_class} examples a class (shots + queries), and {some(small)} "
                f"have as few as {self.sizes.min()}: remove these classes or lower `shots` or `queries`"
            )
        if problems:
            raise InputError("; ".join(problems) + ".")


def write(folder: Path, rows: Mapping[str, np.ndarray], splits: Mapping[str, str]) -> None:
    """Store a set that is already in memory, given the rows of each class."""
    order = in_store_order(Class(name, splits[name], len(rows[name])) for name in rows)
    first = rows[order[0].name]
    np.concatenate([rows[entry.name] for entry in order], out=create(folder, order, first.shape[1:], first.dtype))
