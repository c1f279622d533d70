"""What a trained method was allowed: training tasks, and tuning trials. A fitted baseline has no budget."""

from collections.abc import Iterable

import pandas as pd

from metarepro.evidence.wording import counted

NOUNS = {"budget": "training tasks", "trials": "tuning trials"}


def trained(rows: Iterable[pd.Series]) -> list[pd.Series]:
    return [row for row in rows if pd.notna(row.get("budget"))]


def contrast(first: pd.Series, second: pd.Series, column: str) -> str:
    had = counted(first[column], NOUNS[column])
    return f"{first['method']} had {had}, and {second['method']} {second[column]:,.0f}"


def inequality(rows: Iterable[pd.Series], columns: Iterable[str] = NOUNS) -> str:
    """Empty if the budgets are equal."""
    found = trained(rows)
    for column in columns if found else ():
        least, *_, most = sorted([*found, found[0]], key=lambda row: row[column])
        if most[column] > least[column]:
            return contrast(most, least, column)
    return ""
