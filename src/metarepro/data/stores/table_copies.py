"""Telling rows that were copied within a task from rows that agree by chance.

Where chance makes rows agree, it about as often makes them miss by one step in one column, or agree across tasks.
Copying does neither.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

# Repeated rows are copies if there are this many, this share of all rows, and this many for each near miss.
LEAST_COPIES, LEAST_SHARE, COPIES_A_NEAR_MISS = 5, 0.001, 3
MOST_PROBES = 200_000
ROWS_AT_ONCE = 2**16


class Copies(NamedTuple):
    rows: int
    example: int


def comparable(values: np.ndarray) -> np.ndarray:
    """Gaps equal each other, and no value."""
    return np.where(gaps, np.inf, values) if (gaps := np.isnan(values)).any() else values


def terms(values: np.ndarray, position: int) -> np.ndarray:
    """A row's fingerprint is the sum of one for each column, so one value can be exchanged for another."""
    bits = np.add(comparable(values), 0.0, dtype=np.float64).view(np.uint64)  # Adding makes -0.0 equal 0.0.
    return pd.util.hash_array(bits ^ pd.util.hash_array(np.array([position + 2])))


def fingerprints(tasks: np.ndarray, columns: Iterable[np.ndarray]) -> np.ndarray:
    """Rows are in order of `tasks`. A column that only describes the task is left out."""
    found = np.zeros(len(tasks), np.uint64)
    chunks = [slice(start, start + ROWS_AT_ONCE) for start in range(0, len(tasks), ROWS_AT_ONCE)]
    for chunk in chunks:
        found[chunk] = terms(tasks[chunk], -1)
    for position, values in enumerate(columns):
        for chunk in chunks if varies_in_a_task(values, tasks) else []:
            found[chunk] += terms(values[chunk], position)
    return found


def varies_in_a_task(values: np.ndarray, tasks: np.ndarray) -> bool:
    values = comparable(values)
    return bool(((values[1:] != values[:-1]) & (tasks[1:] == tasks[:-1])).any())


def first_occurrences(tasks: np.ndarray, columns: Iterable[np.ndarray]) -> np.ndarray:
    return np.sort(np.unique(fingerprints(tasks, columns), return_index=True)[1])


def is_among(wanted: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    return np.asarray(ordered[np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)] == wanted)


def copies_among(tasks: np.ndarray, columns: Callable[[], Iterable[np.ndarray]]) -> Copies | None:
    prints = fingerprints(tasks, columns())
    prints.sort()
    repeats, least = int((prints[1:] == prints[:-1]).sum()), max(LEAST_COPIES, LEAST_SHARE * len(tasks))
    if repeats < least:
        return None
    prints, rows, counts = np.unique(fingerprints(tasks, columns()), return_index=True, return_counts=True)
    is_in_several_tasks = pd.Series(prints - terms(tasks[rows], -1)).duplicated(keep=False).to_numpy()
    suspects = rows[(counts > 1) & ~is_in_several_tasks]
    if len(suspects) < least:
        return None
    # Fingerprints are in no order of the rows, so the first ones are a random sample.
    probes = rows[:MOST_PROBES]
    for position, values in enumerate(columns()):
        levels = np.sort(pd.unique(values))
        above = np.searchsorted(levels, values[probes], side="right")
        moved = prints[:MOST_PROBES] - terms(values[probes], position) + terms(levels[above % len(levels)], position)
        near_misses = is_among(moved[above < len(levels)], prints).sum() * len(rows) / len(probes)
        if len(suspects) < least + COPIES_A_NEAR_MISS * near_misses:
            return None
    return Copies(repeats, int(suspects.min()))
