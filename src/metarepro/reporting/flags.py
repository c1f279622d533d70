"""Footnotes for rows that show no sign of having learned from their support."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from metarepro.evidence.columns import swept_columns
from metarepro.evidence.intervals import episode_interval, has_classes, interval
from metarepro.evidence.leads import differences
from metarepro.reporting.table_files import BETWEEN_NOTES, notes_of

# A table's first of these stands for ignoring the support. On classes that is chance, since labels are shuffled.
IGNORE_SUPPORT = ("no_adaptation", "pooled_mlp")
NOT_RIVALS = (*IGNORE_SUPPORT, "pooled_linear")


def against_chance(scores: pd.DataFrame) -> str:
    """The question is about these classes, so the interval is over episodes."""
    chance = 100 / len(scores["classes"].iloc[0].split())
    is_above = scores["value"].mean() - np.nan_to_num(episode_interval(scores)) > chance
    return "" if is_above else f"No better than chance, {chance:.3g}%, beyond noise."


def against_ignoring(scores: pd.DataFrame, rival: str, rivals_scores: pd.DataFrame) -> str:
    gains = differences(scores, rivals_scores, (-1, -1))
    is_better = gains.empty or gains["value"].mean() - np.nan_to_num(interval(gains)) > 0
    return "" if is_better else f"No better than {rival}, which ignores the support, beyond noise."


def flagged(rows: Sequence[dict[str, Any]], scores: Sequence[pd.DataFrame]) -> list[dict[str, Any]]:
    """The rows of a table, given each one's scores by seed and task."""

    columns = ["dataset", "shots", "metric", *swept_columns(pd.DataFrame(rows))]

    def place(row: dict[str, Any]) -> str:
        return repr([row.get(column) for column in columns])

    ignoring = {
        place(row): (name, own)
        for name in reversed(IGNORE_SUPPORT)
        for row, own in zip(rows, scores, strict=True)
        if row["method"] == name
    }

    def flag(row: dict[str, Any], own: pd.DataFrame) -> str:
        if len(own) and has_classes(own):
            return against_chance(own)
        if row["metric"] == "mse" and place(row) in ignoring and row["method"] not in NOT_RIVALS:
            return against_ignoring(own, *ignoring[place(row)])
        return ""

    return [
        row | {"note": BETWEEN_NOTES.join(filter(None, [flag(row, own), *notes_of(row["note"])]))}
        for row, own in zip(rows, scores, strict=True)
    ]
