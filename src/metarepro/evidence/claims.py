"""A paper's claim, the rules that turn rows of a summary table into checks of it, and checks into a verdict.

The margins that claims give for "about" and "little" are ours.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from metarepro.evidence.budgets import inequality
from metarepro.evidence.columns import swept_columns
from metarepro.evidence.intervals import interval
from metarepro.evidence.leads import Estimate, differences, lead, scores_of
from metarepro.evidence.metrics import metric
from metarepro.evidence.wording import estimate, settings_label, with_spread

SUPPORTED, NOT_SUPPORTED, TOO_LITTLE = "supported", "not supported", "too little evidence"
UNEQUAL = "no verdict: unequal budgets"

# Column to a value, a list of values, or a function from the column to a value. Applied in order.
Selection = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Check:
    """A claim holds if the true `quantity` is between `low` and `high`."""

    quantity: str
    value: Estimate
    rows: tuple[pd.Series, ...]
    ours: str
    paper: str = ""
    low: float = -math.inf
    high: float = math.inf

    @property
    def verdict(self) -> str:
        if inequality(self.rows):
            return UNEQUAL
        # The seeds that are left would be a biased sample.
        if any(row["diverged"] for row in self.rows):
            return TOO_LITTLE
        if self.low < self.value.low and self.value.high < self.high:
            return SUPPORTED
        return NOT_SUPPORTED if self.value.high < self.low or self.value.low > self.high else TOO_LITTLE

    @property
    def room(self) -> float:
        """How far the mean is inside the range."""
        return min(self.value.mean - self.low, self.high - self.value.mean)

    @property
    def needs(self) -> str:
        if math.isinf(self.high):
            return f"{self.quantity} > {self.low:.4g}"
        return ("" if math.isinf(self.low) else f"{self.low:.4g} < ") + f"{self.quantity} < {self.high:.4g}"


@dataclass(frozen=True, eq=False)
class Claim:
    """`rule` is applied to the rows of `target` that `scope` selects, for each data set and number of shots."""

    source: str
    statement: str
    rule: Callable[[pd.DataFrame], Iterator[Check]]
    scope: Selection = field(default_factory=dict)
    # Filled in by the catalogue of targets.
    target: str = ""


def closest_to(value: float) -> Callable[[pd.Series], float]:
    return lambda column: min(column, key=lambda candidate: abs(candidate - value))


def deciding(checks: Sequence[Check]) -> Check:
    """A claim is as strong as its weakest check."""
    return min(
        checks, key=lambda check: ([NOT_SUPPORTED, UNEQUAL, TOO_LITTLE, SUPPORTED].index(check.verdict), check.room)
    )


def selected(rows: pd.DataFrame, selection: Selection) -> pd.DataFrame:
    for column, wanted in selection.items():
        if callable(wanted) and not rows.empty:
            wanted = wanted(rows[column])
        rows = rows[rows[column].isin(wanted if isinstance(wanted, list) else [wanted])]
    return rows


def scored(row: pd.Series, among: pd.DataFrame) -> str:
    """A row's score, under the name that tells it from the others."""
    varying = [column for column in ["method", *swept_columns(among)] if among[column].nunique(dropna=False) > 1]
    return f"{settings_label(row, varying or ['method'])}: {estimate(row, 'mean', 'ci95')}"


def leads(
    rows: pd.DataFrame, subject: Selection, rivals: Selection, low: float = 0, high: float = math.inf
) -> Iterator[Check]:
    """The subject's lead over each rival is between `low` and `high`: by default, it beats them."""
    for index, row in selected(rows, subject).iterrows():
        for _, rival in selected(rows[rows.index != index], rivals).iterrows():
            pair, margin = pd.DataFrame([row, rival]), lead(row, rival)
            ours = [scored(row, pair), scored(rival, pair)]
            if pd.notna(margin.mean):
                ours.append(f"lead: {with_spread(*margin, row['metric'], '+')}")
            ours += filter(None, [inequality([row, rival])])
            published = [estimate(side, "paper", "paper_std") for side in (row, rival)]
            paper = "\n".join(published) if all(published) else ""
            yield Check("lead", margin, (row, rival), "\n".join(ours), paper, low, high)


def reaches_published(rows: pd.DataFrame, subject: Selection) -> Iterator[Check]:
    """The score is no worse than the published one by more than twice the published spread."""
    for _, row in selected(rows, subject).dropna(subset="paper").iterrows():
        sign = metric(row["metric"]).sign
        limit = row["paper"] - 2 * sign * row["paper_std"]
        low, high = (limit, math.inf) if sign > 0 else (-math.inf, limit)
        score, paper = Estimate(row["mean"], row["ci95"]), estimate(row, "paper", "paper_std")
        yield Check(row["metric"], score, (row,), scored(row, rows), paper, low, high)


def stays_below(rows: pd.DataFrame, subject: Selection, high: float) -> Iterator[Check]:
    for _, row in selected(rows, subject).iterrows():
        score = Estimate(row["mean"], row["ci95"])
        yield Check("value", score, (row,), scored(row, rows), high=high)


def falls_as_fast(rows: pd.DataFrame, subject: Selection, along: str, slope: float) -> Iterator[Check]:
    """The log-log slope from the first point to the last, paired by seed."""
    curve = selected(rows, subject).sort_values(along)
    if len(curve) > 1 and (curve["mean"] > 0).all():
        first, last = curve.iloc[0], curve.iloc[-1]
        span = math.log(last[along] / first[along])
        early, late, width = scores_of(first), scores_of(last), math.nan
        if early is not None and late is not None:
            # To first order, the error of a mean's log is its relative error.
            width = interval(differences(late, early, (1 / last["mean"], 1 / first["mean"])))
        measured = Estimate(math.log(last["mean"] / first["mean"]) / span, width / span)
        ours = f"slope: {with_spread(*measured, 'slope')}\nfrom {first[along]:,} to {last[along]:,} tasks"
        yield Check("slope", measured, (first, last), ours, high=slope)
