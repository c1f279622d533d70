"""Which method did best on a user's data, by how much, and whether that is beyond noise."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from metarepro.evidence.budgets import contrast, inequality, trained
from metarepro.evidence.columns import SEES_TEST_IMAGES
from metarepro.evidence.leads import Estimate, lead
from metarepro.evidence.metrics import metric
from metarepro.evidence.wording import budget, estimate, place_label, with_spread
from metarepro.reporting.method_lines import BASELINES, line_for
from metarepro.reporting.summary import ONE_SEED
from metarepro.reporting.table_files import notes_of
from metarepro.targets.catalogue import TARGETS

CONTESTS = [name for name, target in TARGETS.items() if target.only]
SIMPLE_BASELINES = list(BASELINES)


def family(method: str) -> str:
    return "tasml" if method in ("tasml_random", "tasml_nearest") else method.removesuffix("_tuned")


@dataclass(frozen=True, eq=False)
class Rival:
    row: pd.Series
    roles: list[str]
    lead: Estimate

    @property
    def margin(self) -> str:
        text = with_spread(*self.lead, self.row["metric"])
        if metric(self.row["metric"]).is_percentage:
            return f"{text} points"
        return f"{text} ({self.lead.mean / self.row['mean']:.1%} less error)" if self.row["mean"] else text

    @property
    def beaten(self) -> bool:
        return bool(self.lead.low > 0)

    @property
    def noise(self) -> str:
        if pd.isna(self.lead.ci95):
            return "too few results to tell from noise"
        return "beyond noise" if self.beaten else "within noise"


@dataclass(frozen=True, eq=False)
class Contest:
    """`ranking` holds the rows that can win, best first."""

    target: str
    place: str
    ranking: pd.DataFrame
    diverged: list[str]

    @property
    def winner(self) -> pd.Series:
        return self.ranking.iloc[0]

    @property
    def score(self) -> str:
        return estimate(self.winner, "mean", "ci95")

    @property
    def budget(self) -> str:
        return budget(self.ranking)

    @property
    def unfair(self) -> str:
        """Why the best row cannot be called the winner. More trials for a rival only make a win surer."""
        rows = trained(row for _, row in self.ranking.iterrows())
        if unequal := inequality(rows, ["budget"]):
            return unequal
        # A method at fixed settings is not short of trials if it is also there tuned.
        best_tuned = {family(row["method"]): row for row in sorted(rows, key=lambda row: row["trials"])}
        short = [row for row in best_tuned.values() if row["trials"] < self.winner.get("trials", 0)]
        return contrast(self.winner, short[0], "trials") if short else ""

    @property
    def lines(self) -> dict[str, str]:
        return {method: line_for(method) for method in self.ranking["method"]}

    def model_among(self, models: Iterable[dict[str, Any]]) -> dict[str, Any] | None:
        """The winner's, if it is saved."""
        name = ("conv4_" if self.target == "lava_images" else "") + self.winner["method"]
        wanted = self.winner["dataset"], name, self.winner["shots"]
        return next((one for one in models if (one["dataset"], one["method"], one["shots"]) == wanted), None)

    @property
    def support(self) -> list[str]:
        return [note for note in notes_of(self.winner["note"]) if note.startswith("Support:")]

    @property
    def has_one_seed(self) -> bool:
        return bool(self.ranking["note"].str.contains(ONE_SEED, regex=False).any())

    @property
    def is_simple(self) -> bool:
        return self.winner["method"] in SIMPLE_BASELINES

    @property
    def unconditional(self) -> str | None:
        return self.winner.get("baseline") if self.winner["method"].startswith("tasml") else None

    @property
    def rivals(self) -> list[Rival]:
        """The runner-up first. A win is beyond noise only if it is so against every method."""
        others = self.ranking.iloc[1:]
        other_kind = others[others["method"].isin(SIMPLE_BASELINES) != self.is_simple]
        candidates = {
            "the runner-up": others,
            "the best meta-learner" if self.is_simple else "the best simple baseline": other_kind,
            "the learner without TASML": others[others["method"] == self.unconditional],
        }
        rivals: dict[str, Rival] = {}
        for role, rows in candidates.items():
            for _, row in rows.head(1).iterrows():
                rivals.setdefault(row["method"], Rival(row, [], lead(self.winner, row))).roles.append(role)
        found = list(rivals.values())
        if all(rival.beaten for rival in found):
            everyone = (Rival(row, ["a noisier rival"], lead(self.winner, row)) for _, row in others.iterrows())
            found += [rival for rival in everyone if not rival.beaten][:1]
        return found

    @property
    def headline(self) -> str:
        if self.ranking.empty:
            return "No method has a fair, finite score."
        name = self.winner["method"]
        if not self.rivals:
            return f"{name} is the only method with a score."
        if self.unfair:
            return f"No winner, since the budgets are unequal: {self.unfair}."
        opening = f"A simple baseline wins: {name}" if self.is_simple else f"{name} wins"
        if unsettled := [rival.row["method"] for rival in self.rivals if not rival.beaten]:
            return f"{opening}, but its lead over {' and '.join(unsettled)} may be noise."
        return f"{opening}, beyond noise."


def contests(tables: Mapping[str, pd.DataFrame], own_datasets: Collection[str]) -> Iterator[Contest]:
    for target in filter(tables.__contains__, CONTESTS):
        table = tables[target]
        for _, rows in table[table["dataset"].isin(own_datasets)].groupby(["dataset", "shots"], sort=False):
            first, fair = rows.iloc[0], rows[rows["method"] != SEES_TEST_IMAGES]
            # A tie goes to the simpler method.
            ranking = fair.assign(
                merit=fair["mean"] * metric(first["metric"]).sign,
                simple=fair["method"].isin(SIMPLE_BASELINES),
            )
            ranking = ranking.dropna(subset="mean").sort_values(["merit", "simple"], ascending=False)
            diverged = fair.loc[fair["diverged"] > 0, "method"].tolist()
            yield Contest(target, place_label(first, ["dataset", "shots"]), ranking, diverged)
