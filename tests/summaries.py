"""Summary tables written by hand, for testing what is made from them."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.linalg import hadamard

from metarepro.reporting.table_files import with_scores, write_table

DEFAULTS = {"dataset": "sine", "method": "lava", "shots": 5, "metric": "mse", "mean": 1.0, "std": 0.1, "ci95": 0.1}
DEFAULTS |= {"n": 5, "unit": "seeds", "steps": 100_000, "diverged": 0, "note": ""}


TASKS = 128


def with_interval(row, index):
    """Scores with the row's mean and `ci95`, whose noise is unrelated to that of any other row."""
    noise = hadamard(TASKS)[1 + index] * row["ci95"] * (TASKS - 1) ** 0.5 / stats.t.ppf(0.975, TASKS - 1)
    scores = pd.DataFrame({"seed": 0, "task": range(TASKS), "value": row["mean"] + np.nan_to_num(noise)})
    return scores[: 1 if np.isnan(row["ci95"]) else TASKS].dropna()


def summary(folder, target, rows, **shared):
    """Writes `tables/<target>.csv`, and returns it as the report reads it."""
    (path := folder / "tables" / f"{target}.csv").parent.mkdir(exist_ok=True)
    rows = [DEFAULTS | shared | row for row in rows]
    write_table(pd.DataFrame(rows), path, [with_interval(row, index) for index, row in enumerate(rows)])
    return with_scores(path)
