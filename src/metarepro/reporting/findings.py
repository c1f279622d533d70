"""The papers' claims, judged on summary tables: `findings(read_tables(folder))`."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from metarepro.evidence.claims import Check, Claim, deciding, selected
from metarepro.evidence.wording import budget, place_label
from metarepro.targets.catalogue import CLAIMS

# The other systems are simulated with choices of ours, so they are other data too.
PAPERS_DATA = ["leo_mini", "leo_tiered", "sine", "omnipush", "mini_imagenet"]
PAPERS_STEPS = {"sine": 100_000, "omnipush": 200_000}
# How the footnote on a departure from the paper's budget begins.
DEPARTURE = "Not the paper's settings"


@dataclass(frozen=True)
class Finding:
    """A claim on one data set and number of shots. `check` is the weakest of its `comparisons`."""

    claim: Claim
    place: str
    on_papers_data: bool
    check: Check
    comparisons: int

    @property
    def budget(self) -> str:
        return budget(pd.DataFrame(self.check.rows))

    @property
    def caveat(self) -> str:
        """Why this is not a reproduction, where the table shows that."""
        if not self.on_papers_data:
            return "on other data"
        departs = any(
            DEPARTURE in row["note"] or row["steps"] < PAPERS_STEPS.get(row["dataset"], 0) for row in self.check.rows
        )
        return "at other settings" if departs else ""


def judged(claim: Claim, table: pd.DataFrame) -> Iterator[Finding]:
    columns = [column for column in ("dataset", "degree", "shots") if column in table]
    for _, rows in table.groupby(columns, sort=False):
        if checks := list(claim.rule(selected(rows, claim.scope))):
            first = rows.iloc[0]
            place, on_papers_data = place_label(first, columns), first["dataset"] in PAPERS_DATA
            yield Finding(claim, place, on_papers_data, deciding(checks), len(checks))


def findings(tables: Mapping[str, pd.DataFrame], own_datasets: Collection[str] = ()) -> dict[Claim, list[Finding]]:
    """Every claim, with no findings where the tables lack its rows. A user's own data bears on none."""
    built_in = {target: table[~table["dataset"].isin(own_datasets)] for target, table in tables.items()}
    return {claim: list(judged(claim, built_in[claim.target])) if claim.target in tables else [] for claim in CLAIMS}
