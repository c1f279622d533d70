"""What trains, validates and tests: drawn by a seed, or in order of time."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np

from metarepro.data.stores.labelled import SPLITS
from metarepro.errors import InputError, some
from metarepro.randomness import stream

Rows = TypeVar("Rows")

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
TRAIN, VAL, TEST = range(len(SPLITS))
# Where the validation period and the test period begin.
PERIODS = [0.64, 0.8]


def random_parts(count: int, seed: int, val: float = 0.16, test: float = 0.2) -> np.ndarray:
    """TRAIN, VAL or TEST for each of `count` items."""
    parts = np.full(count, TRAIN)
    held_out = [TEST] * round(test * count) + [VAL] * round(val * count)
    parts[stream(seed, "split").permutation(count)[: len(held_out)]] = held_out
    return parts


def random_split(names: Collection[str], seed: int, val: float = 0.16, test: float = 0.2) -> dict[str, str]:
    parts = random_parts(len(names), seed, val, test)
    return {name: SPLITS[part] for name, part in zip(sorted(names), parts, strict=True)}


def folded_parts(count: int, seed: int, folds: int) -> np.ndarray:
    """(folds, count). Each item tests in one fold, and a fifth of a fold's other items validate."""
    parts, shuffled = np.full((folds, count), TRAIN), stream(seed, "split").permutation(count)
    for fold, tested in enumerate(np.array_split(np.arange(count), folds)):
        after = tested.max(initial=0) + 1 + np.arange(max(1, round((count - len(tested)) / 5)))
        parts[fold, shuffled[after % count]] = VAL
        parts[fold, shuffled[tested]] = TEST
    return parts


def disjoint(parts: Mapping[str, Mapping[str, Rows]], source: Path) -> tuple[dict[str, Rows], dict[str, str]]:
    """Each class's rows and its split, given the classes of each split."""
    rows: dict[str, Rows] = {}
    splits: dict[str, str] = {}
    for split, classes in parts.items():
        if shared := splits.keys() & classes:
            raise InputError(f"In {source}, {some(sorted(shared))} are in {split} and in another split.")
        rows |= classes
        splits |= dict.fromkeys(classes, split)
    return rows, splits
