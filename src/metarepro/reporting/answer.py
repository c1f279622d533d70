"""What the report opens with, and the terminal ends with."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from metarepro.evidence.claims import NOT_SUPPORTED, SUPPORTED, TOO_LITTLE, UNEQUAL, Claim
from metarepro.evidence.leads import lead
from metarepro.evidence.metrics import metric
from metarepro.evidence.wording import budget, counted, estimate, method_name, place_label, with_spread
from metarepro.locations import REFERENCE
from metarepro.reporting.findings import Finding
from metarepro.reporting.table_files import read_table
from metarepro.reporting.winners import CONTESTS, Contest, contests

# Each method's main result comes first. The others have a figure at the top only where these were not run.
HEADLINES = ["lava_sine", "tasml_accuracy"]
INPUTS = {"tasml_accuracy": ", from embeddings", "lava_images": ", from pixels"}
REFERENCES = {
    "lava_sine": "sine",
    "lava_regression": "regression",
    "tasml_accuracy": "cifar_fs",
    "lava_images": "omniglot",
}


@dataclass(frozen=True)
class Beside:
    """Rows of this run, and the same methods in the reference results."""

    title: str
    header: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Answer:
    """`sentences` has each one's target, and `verdicts` is None if the config gives none."""

    sentences: list[tuple[str, str]]
    figures: list[str]
    verdicts: dict[str, int] | None
    reproductions: int
    references: list[Beside]

    @property
    def counts(self) -> str:
        return ", ".join(f"{number} {verdict}" for verdict, number in (self.verdicts or {}).items())

    def lines(self) -> Iterator[str]:
        yield from (sentence for _, sentence in self.sentences)
        if self.verdicts:
            yield f"The papers' claims, on each data set and number of shots: {self.counts}."


def score_of(row: pd.Series) -> str:
    measure = metric(row["metric"])
    text = estimate(row, "mean", "ci95")
    return f"accuracy {text}%" if measure.is_percentage else f"{measure.label} {text}"


def on_own_data(contest: Contest) -> str:
    if contest.ranking.empty or contest.unfair:
        return f"{contest.place}: {contest.headline}"
    return f"{contest.place}: {contest.headline} It has {score_of(contest.winner)}."


def on_built_in_data(found: list[Contest]) -> str:
    """The first data set and number of shots speaks for a target, with a count of the rest."""
    first, best = found[0], found[0].winner
    text = f"{first.place}{INPUTS.get(first.target, '')}: {method_name(best['method'])} "
    if first.rivals:
        rival = first.rivals[0]
        noise = f"but {first.unfair}" if first.unfair else rival.noise
        text += f"is best, with {score_of(best)}. {method_name(rival.row['method'])} is next, "
        text += f"at {with_spread(rival.row['mean'], float('nan'), best['metric'])} ({noise})."
    else:
        text += f"has {score_of(best)}."
    if len(found) > 1:
        wins = sum(contest.winner["method"] == best["method"] for contest in found)
        text += f" {method_name(best['method'])} is best in {wins} of {counted(len(found), 'settings')}."
    rows = {row["method"]: row for _, row in first.ranking.iterrows()}
    if {"tasml", "ls"} <= rows.keys():
        gain = with_spread(*lead(rows["tasml"], rows["ls"]), best["metric"], "+")
        text += f" TASML gains {gain} points over the learner that it starts from."
    return text


def beside_reference(target: str, table: pd.DataFrame) -> Iterator[Beside]:
    """Generated images have no reference results of their own, so real ones stand beside them."""
    if not (path := REFERENCE / REFERENCES[target] / f"{target}.csv").exists():
        return
    reference = read_table(path)
    for (dataset, shots), rows in table.groupby(["dataset", "shots"], sort=False):
        is_comparable = (reference["dataset"] == dataset) | (reference["metric"] == "accuracy")
        theirs = reference[is_comparable & (reference["shots"] == shots) & reference["method"].isin(rows["method"])]
        if theirs.empty:
            continue
        first, means = rows.iloc[0], rows.set_index("method")["mean"]
        header = ["method", f"this run\n{budget(rows)}", f"reference, {theirs['dataset'].iloc[0]}\n{budget(theirs)}"]
        columns = [theirs["method"].map(means), theirs["mean"]]
        if theirs["paper"].notna().any():
            header, columns = [*header, "paper"], [*columns, theirs["paper"]]
        body = [
            [
                method_name(method),
                *("–" if pd.isna(one) else with_spread(one, float("nan"), first["metric"]) for one in own),
            ]
            for method, *own in zip(theirs["method"], *columns, strict=True)
        ]
        yield Beside(f"{place_label(first, ['dataset', 'shots'])}: {metric(first['metric']).label}", header, body)


def answer(
    tables: Mapping[str, pd.DataFrame], own_datasets: Collection[str], claims: Mapping[Claim, list[Finding]] | None
) -> Answer:
    """Without `claims`, the budgets are too small for verdicts, and the reference results show what is to come."""
    own = list(contests(tables, own_datasets))
    sentences, references = [(contest.target, on_own_data(contest)) for contest in own], list[Beside]()
    for target in filter(tables.__contains__, dict.fromkeys([*HEADLINES, *CONTESTS])):
        built_in = tables[target][~tables[target]["dataset"].isin(own_datasets)]
        found = contests({target: built_in}, set(built_in["dataset"]))
        if scored := [contest for contest in found if not contest.ranking.empty]:
            sentences.append((target, on_built_in_data(scored)))
        if claims is None and target in REFERENCES:
            references += beside_reference(target, built_in)
    targets = list(dict.fromkeys(target for target, _ in sentences))
    figures = list(dict.fromkeys(contest.target for contest in own)) or targets[: len(HEADLINES)]
    judged = [finding for found in (claims or {}).values() for finding in found]
    counts = Counter(finding.check.verdict for finding in judged)
    verdicts = {name: counts[name] for name in (SUPPORTED, NOT_SUPPORTED, TOO_LITTLE, UNEQUAL) if counts[name]}
    reproductions = sum(not finding.caveat for finding in judged)
    return Answer(sentences, figures, None if claims is None else verdicts, reproductions, references)
