"""The columns of a summary table. Any other holds a setting that its rows vary."""

import pandas as pd

LABELS = ["dataset", "method", "shots"]
STATISTICS = ["metric", "mean", "std", "ci95", "n", "unit", "steps", "paper", "paper_std", "gain", "gain_ci95"]
REMARKS = [
    *("rmse", "mae", "r2", "coverage", "interval_width", "chosen"),
    *("episode_ci95", "gain_episode_ci95", "validation", "baseline", "tuned_gain", "tuned_gain_ci95", "effective_m"),
    *("budget", "trials", "diverged", "note"),
]
# Its rows are shown, but can never be the best.
SEES_TEST_IMAGES = "tasml_released"


def swept_columns(table: pd.DataFrame) -> list[str]:
    return [column for column in table.columns if column not in (*LABELS, *STATISTICS, *REMARKS, "scores")]


def naming_columns(table: pd.DataFrame) -> list[str]:
    """Those that tell apart the rows of one data set and number of shots."""
    swept = swept_columns(table)
    return swept if swept and table["method"].nunique() == 1 else ["method", *swept]
