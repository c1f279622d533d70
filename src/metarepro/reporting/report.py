"""One page that holds a config's answers, figures and tables, and needs no other file."""

import base64
import io
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from metarepro.evidence.metrics import metric
from metarepro.evidence.wording import method_name
from metarepro.reporting.answer import answer
from metarepro.reporting.curves import curves_png, read_curves
from metarepro.reporting.findings import findings
from metarepro.reporting.method_lines import line_for
from metarepro.reporting.table_files import read_tables
from metarepro.reporting.text_tables import for_reading
from metarepro.reporting.winners import contests
from metarepro.store.files import replacing

# The numbers behind a curve are folded away up to this many rows, and left to the CSV beyond.
MOST_FOLDED_ROWS = 300
SCREEN_SCALE = 0.6


class Rendered(NamedTuple):
    page: str
    answer: str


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
    png = (folder / "figures" / f"{target}.png").read_bytes()
    return {
        "target": target,
        "title": title,
        "caption": caption,
        "png": base64.b64encode(png).decode(),
        # So that type has one size in wide figures and narrow ones.
        "width": round(Image.open(io.BytesIO(png)).width * SCREEN_SCALE),
        "methods": list(table["method"].unique()),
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
) -> Rendered:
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
    opening = answer(tables, own_datasets, claims if verdicts else None)
    page = environment.get_template("report.html.jinja").render(
        answer=opening,
        method_name=method_name,
        line_for=line_for,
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
    return Rendered(page, "".join(f"{line}\n" for line in opening.lines()))


def write_report(manifest: Path, page: Path, sentences: Path | None = None) -> None:
    settings = json.loads(manifest.read_text(encoding="utf-8"))
    for path, text in zip((page, sentences), render(page.parent, **settings), strict=True):
        if path:
            with replacing(path) as partial:
                partial.write_text(text, encoding="utf-8")
