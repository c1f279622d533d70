"""When jobs have failed: the report of all that did finish, in a folder where nothing can take it for the whole."""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from metarepro.planning.outputs import REPORT, Outputs
from metarepro.reporting.figures import draw
from metarepro.reporting.report import write_report
from metarepro.reporting.summary import summarise_manifest
from metarepro.store.files import write_if_changed
from metarepro.store.records import is_finished
from metarepro.store.runs import Run


def write_partial_report(outputs: Outputs, folder: Path) -> None:
    """A target leaves out a data set whole, since a verdict or a winner among some of its rows would mislead."""
    plan = outputs.plan

    @cache
    def causes(run: Run) -> frozenset[str]:
        """The first unfinished runs on the way to this one."""
        unfinished = [one for one in plan.makers([run]) if not is_finished(one)]
        return frozenset().union(*(causes_of_all(one.upstream) or {one.name} for one in unfinished))

    def causes_of_all(runs: Iterable[Run]) -> frozenset[str]:
        return frozenset().union(*map(causes, runs))

    missing: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    kept = {}
    for target, cells in plan.cells.items():
        for cell in cells:
            if failed := causes_of_all(cell.all_runs()):
                missing[target][cell.labels["dataset"]] |= failed
        if whole := [cell.description() for cell in cells if cell.labels["dataset"] not in missing.get(target, ())]:
            kept[target] = whole
    if not (missing and kept):
        return
    for target, whole in kept.items():
        write_if_changed(manifest := folder / f".{target}.json", json.dumps({"cells": whole}))
        summarise_manifest(manifest, table := folder / "tables" / f"{target}.csv")
        images = [folder / "figures" / f"{target}.{suffix}" for suffix in ("pdf", "png")]
        draw(table, plan.targets[target].title, plan.targets[target].figure, images)
    contents = outputs.manifests[REPORT] | {
        "targets": {target: outputs.manifests[REPORT]["targets"][target] for target in kept},
        "models": [model for model in outputs.manifests[REPORT]["models"] if Path(model["path"]).exists()],
        "missing": [
            (plan.targets[target].title, dataset, sorted(failed))
            for target, datasets in missing.items()
            for dataset, failed in datasets.items()
        ],
    }
    write_if_changed(manifest := folder / f".{REPORT}.json", json.dumps(contents))
    names = sorted({dataset for datasets in missing.values() for dataset in datasets})
    print(f"Results on {', '.join(names)} are missing. Run the same command again to add them.")
    write_report(manifest, folder / "report.html")
    print(f"The report is at {(folder / 'report.html').resolve()}")
