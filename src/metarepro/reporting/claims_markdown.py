"""The papers' claims as a Markdown table: `python -m metarepro.reporting.claims_markdown FOLDER...`."""

import sys
from collections.abc import Iterable
from pathlib import Path

from metarepro.reporting.findings import findings
from metarepro.reporting.table_files import read_tables
from metarepro.reporting.text_tables import markdown_text
from metarepro.targets.catalogue import CLAIMS

COLUMNS = ["claim", "data", "paper", "ours", "verdict"]


def claims_markdown(folders: Iterable[Path]) -> str:
    judged = [findings(read_tables(folder)) for folder in folders]
    rows = [COLUMNS, ["---"] * len(COLUMNS)]
    for claim in CLAIMS:
        found = [
            [one.place, one.check.paper, one.check.ours, f"{one.check.verdict} {one.caveat}".strip()]
            for by_claim in judged
            for one in by_claim[claim]
        ]
        for index, cells in enumerate(found or [["", "", "", "not run"]]):
            rows.append(["" if index else f"{claim.statement} ({claim.source})", *cells])
    return "".join(f"| {' | '.join(markdown_text(cell.replace(chr(10), '; ')) for cell in row)} |\n" for row in rows)


if __name__ == "__main__":
    print(claims_markdown(map(Path, sys.argv[1:])), end="")
