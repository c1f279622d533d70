"""Noticing that a table with no `order` has one: a random support would then surround its queries in time."""

import numpy as np
import pandas as pd

from metarepro.data.stores.table import Table
from metarepro.errors import InputError

# Rows plainly follow one another if neighbours correlate this much, and by this many standard errors.
LEAST_CORRELATION, LEAST_ERRORS = 0.25, 4
# A sample of this size settles it.
MOST_ROWS, MOST_TASKS, MOST_COLUMNS = 100_000, 1000, 30


def neighbour_correlation(centred: np.ndarray, sizes: np.ndarray) -> tuple[float, int]:
    """Within tasks, with the number of pairs behind it. Each task is scaled alone, so that no outlier decides."""
    starts = np.cumsum(sizes) - sizes
    products = centred * np.roll(centred, 1)
    products[starts] = 0
    shared, total = np.add.reduceat(products, starts), np.add.reduceat(centred**2, starts)
    varies = np.maximum.reduceat(centred, starts) > np.minimum.reduceat(centred, starts)
    pairs = int((sizes[varies] - 1).sum())
    # Centring alone gives shuffled rows a correlation of -1 / size.
    return float((sizes[varies] * shared[varies] / total[varies] + 1).sum()) / max(pairs, 1), pairs


def require_no_sequence(table: Table) -> None:
    step = -(-len(table.segments.starts) // MOST_TASKS)
    starts = table.segments.starts[::step]
    sizes = np.minimum(table.segments.sizes[::step], MOST_ROWS // len(starts))
    places = np.cumsum(sizes) - sizes
    rows = np.repeat(starts - places, sizes) + np.arange(sizes.sum())

    def centred(positions: range) -> np.ndarray:
        values = np.array([table.column(position)[rows] for position in positions[:MOST_COLUMNS]])
        values = pd.DataFrame(values.T).pipe(lambda frame: frame.fillna(frame.mean())).fillna(0).to_numpy().T
        return np.asarray(values - np.repeat(np.add.reduceat(values, places, axis=1) / sizes, sizes, axis=1))

    inputs, outputs = centred(range(len(table.inputs))), centred(range(len(table.inputs), len(table.values)))
    # A strong input can hide a drift in the output.
    unexplained = outputs - np.linalg.lstsq(inputs.T, outputs.T)[0].T @ inputs
    for column, *series in zip(table.outputs, outputs, unexplained, strict=False):
        for correlation, pairs in (neighbour_correlation(one, sizes) for one in series):
            if correlation > LEAST_CORRELATION and correlation * pairs**0.5 > LEAST_ERRORS:
                raise InputError(
                    f"In {table.source}, a task's rows follow one another: '{column.name}' correlates at "
                    f"{min(correlation, 1):.2f} between neighbours. A support of random rows would lie on both sides "
                    "of its queries, and the errors would be too small for a forecast. Set `order` to the column that "
                    "holds the time, or to `rows` for the order of the file. If random supports are what you mean, "
                    "set `order: random`."
                )
