"""One page that holds a config's answers, figures and tables, and needs no other file."""

import base64
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from metarepro.evidence.metrics import metric
from metarepro.reporting.curves import curves_png, read_curves
from metarepro.reporting.findings import findings
from metarepro.reporting.table_files import read_tables
from metarepro.reporting.text_tables import for_reading
from metarepro.reporting.winners import contests
from metarepro.store.files import replacing

# The numbers behind a curve are folded away up to this many rows, and left to the CSV beyond.
MOST_FOLDED_ROWS = 300


def section(
    folder: Path,
    target: str,
    table: pd.DataFrame,
    title: str,
    caption: str,
    typeset: bool,
    trained: Collection[dict[str, Any]] = (),
) -> dict[str, Any]:
    text, footnotes = for_reading(table)
    folded, curves = not typeset, read_curves(trained)
    return {
        "target": target,
        "title": title,
        "caption": caption,
        "png": base64.b64encode((folder / "figures" / f"{target}.png").read_bytes()).decode(),
        "curves": "" if curves.empty else base64.b64encode(curves_png(curves, table["metric"].iloc[0])).decode(),
        "header": list(text.columns),
        "rows": [] if folded and len(text) > MOST_FOLDED_ROWS else text.to_numpy().tolist(),
        "folded": folded,
        "footnotes": footnotes,
    }


def render(
    folder: Path,
    name: str,
    targets: Mapping[str, dict[str, Any]],
    own_datasets: Collection[str],
    verdicts: bool,
    models: Collection[dict[str, Any]] = (),
    missing: Collection[tuple[str, str, list[str]]] = (),
) -> str:
    """`folder` holds `tables/` and `figures/`. Each of `targets` has the arguments of its `section`."""
    tables = read_tables(folder / "tables", targets)
    claims = findings(tables, own_datasets)
    environment = Environment(
        loader=PackageLoader("metarepro.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.jinja").render(
        name=name,
        verdicts=verdicts,
        missing=missing,
        metric=metric,
        models=models,
        python=repr,
        contests=list(contests(tables, own_datasets)),
        tested={claim: found for claim, found in claims.items() if found},
        untested=[claim for claim, found in claims.items() if not found],
        sections=[section(folder, target, table, **targets[target]) for target, table in tables.items()],
    )


def write_report(manifest: Path, page: Path) -> None:
    settings = json.loads(manifest.read_text(encoding="utf-8"))
    with replacing(page) as partial:
        partial.write_text(render(page.parent, **settings), encoding="utf-8")
    print(f"The report is at {page.resolve()}")
