"""The papers' claims as Markdown: `python -m metarepro.reporting.claims_markdown [--short] FOLDER...`."""

import argparse
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from metarepro.evidence.claims import TOO_LITTLE, UNEQUAL, Claim
from metarepro.reporting.findings import Finding, findings
from metarepro.reporting.table_files import read_tables
from metarepro.reporting.text_tables import markdown_text
from metarepro.targets.catalogue import CLAIMS

Judged = Mapping[Claim, list[Finding]]
NOT_RUN = "not run"


def judged_in(folders: Iterable[Path]) -> Judged:
    """Where several folders have a data set and number of shots, the first speaks for it."""
    by_place: dict[Claim, dict[str, Finding]] = {claim: {} for claim in CLAIMS}
    for folder in folders:
        for claim, found in findings(read_tables(folder)).items():
            for finding in found:
                by_place[claim].setdefault(finding.place, finding)
    return {claim: list(found.values()) for claim, found in by_place.items()}


def verdict_in_words(found: list[Finding]) -> str:
    places: dict[str, list[str]] = {}
    for one in found:
        lacks_interval = one.check.verdict == TOO_LITTLE and math.isnan(one.check.value.ci95)
        places.setdefault(f"{TOO_LITTLE}: no interval" if lacks_interval else one.check.verdict, []).append(one.place)
    if len(places) < 2:
        return next(iter(places), NOT_RUN)
    return "; ".join(f"{verdict} ({' and '.join(where)})" for verdict, where in places.items())


def data_in_words(found: list[Finding]) -> str:
    by_caveat: dict[str, dict[str, None]] = {}
    for one in found:
        by_caveat.setdefault(one.caveat and f" ({one.caveat})", {})[one.check.rows[0]["dataset"]] = None
    return "; ".join(", ".join(datasets) + caveat for caveat, datasets in by_caveat.items())


def row_for_each_claim(judged: Judged) -> Iterator[list[str]]:
    yield ["claim", "verdict", "the means agree in", "data"]
    for claim, found in judged.items():
        agree = [one.check.room > 0 for one in found if one.check.verdict != UNEQUAL]
        yield [
            f"{claim.statement} ({claim.source})",
            verdict_in_words(found),
            f"{sum(agree)} of {len(agree)}" if agree else "",
            data_in_words(found),
        ]


def row_for_each_finding(judged: Judged) -> Iterator[list[str]]:
    yield ["claim", "data", "paper", "ours", "verdict"]
    for claim, found in judged.items():
        rows = [
            [one.place, one.check.paper, one.check.ours, f"{one.check.verdict} {one.caveat}".strip()] for one in found
        ]
        for index, cells in enumerate(rows or [["", "", "", NOT_RUN]]):
            yield ["" if index else f"{claim.statement} ({claim.source})", *cells]


def claims_markdown(folders: Iterable[Path], short: bool = False) -> str:
    header, *body = (row_for_each_claim if short else row_for_each_finding)(judged_in(folders))
    rows = [header, ["---"] * len(header), *body]
    return "".join(f"| {' | '.join(markdown_text(cell.replace(chr(10), '; ')) for cell in row)} |\n" for row in rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="each with tables and their scores")
    parser.add_argument("--short", action="store_true", help="one row for each claim, without numbers")
    print(claims_markdown(**vars(parser.parse_args())), end="")
