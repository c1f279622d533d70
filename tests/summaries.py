"""Summary tables written by hand, for testing what is made from them."""

import pandas as pd

from metarepro.reporting.table_files import read_table, write_table

DEFAULTS = {"dataset": "sine", "method": "lava", "shots": 5, "metric": "mse", "mean": 1.0, "std": 0.1, "ci95": 0.1}
DEFAULTS |= {"n": 5, "unit": "seeds", "steps": 100_000, "diverged": 0, "note": ""}


def summary(folder, target, rows, **shared):
    """Writes `tables/<target>.csv`, and returns it as the report reads it."""
    (path := folder / "tables" / f"{target}.csv").parent.mkdir(exist_ok=True)
    write_table(pd.DataFrame([DEFAULTS | shared | row for row in rows]), path)
    return read_table(path)
