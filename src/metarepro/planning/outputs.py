"""The files under `results/<name>/`: what each is made from, and setting aside those that are out of date."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from metarepro.data.definition import Kind
from metarepro.data.kinds.table import Entry as Table
from metarepro.evidence.columns import LABELS
from metarepro.locations import PACKAGE
from metarepro.planning.plan import Plan
from metarepro.runs.saving import SaveModel
from metarepro.runs.training import Training
from metarepro.store.code import fingerprint
from metarepro.store.files import read_json, write_if_changed
from metarepro.store.identity import digest
from metarepro.store.records import is_finished, read_record
from metarepro.store.runs import RUNS, with_upstream
from metarepro.targets.catalogue import MODULES, TARGETS

MANIFESTS = ".manifests"
OUTDATED = "outdated"
# No target has a dash in its name.
REPORT, MODELS, DRAWING, PAGE, BUILT = "the-report", "the-models", "drawing-code", "page-code", "last-built"
# The report's opening sentences, for the terminal.
ANSWER = f"{MANIFESTS}/answer.txt"
PREDICTS, PREDICTIONS = "lava_regression", ("predictions.parquet", "episodes.parquet")


class Outputs:
    """Each output depends on a manifest, which is rewritten only when it changes. So no `.snakemake/` is needed."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.folder = plan, plan.folder
        self.has_tables = any(cell.table for cell in plan.cells.get(PREDICTS, ()))
        summarising = fingerprint("metarepro.reporting.summary", "metarepro.reporting.predictions")
        self.manifests: dict[str, Any] = {
            name: {"code": summarising, "cells": [cell.description() for cell in cells]}
            for name, cells in plan.cells.items()
        }
        templates = b"".join(file.read_bytes() for file in sorted(PACKAGE.glob("reporting/templates/*.jinja")))
        self.manifests[DRAWING] = {
            "code": fingerprint("metarepro.reporting.text_tables", "metarepro.reporting.figures")
        }
        self.manifests[DRAWING] |= {name: vars(target.figure) for name, target in TARGETS.items()}
        page = fingerprint("metarepro.reporting.report", *MODULES)
        self.manifests[PAGE] = {"code": page, "templates": hashlib.sha256(templates).hexdigest()}
        self.manifests[REPORT] = {
            "name": plan.config.name,
            "targets": {
                name: {key: getattr(plan.targets[name], key) for key in ("title", "caption", "typeset")}
                | {"trained": self.trained(name)}
                for name in plan.cells
            },
            "own_datasets": [name for name, entry in plan.config.datasets.items() if isinstance(entry, Kind)],
            "models": [] if plan.config.reuse_stale else list(map(self.described, plan.models.values())),
            "verdicts": plan.config.verdicts,
        }
        self.manifests[MODELS] = {str(path): model.key for path, model in plan.models.items()}

    def trained(self, target: str) -> list[dict[str, Any]]:
        """The training runs behind a target that compares methods, each under the first row that reads it."""
        found: dict[str, dict[str, Any]] = {}
        for cell in self.plan.cells[target] if self.plan.targets[target].only else ():
            labels = {key: cell.labels[key] for key in LABELS}
            for run in filter(lambda run: isinstance(run, Training), with_upstream(cell.runs)):
                # Planning does not look for the inputs of a finished run.
                for held in run.pieces or self.plan.store.fitting(run):
                    entry = {"folder": str(RUNS / held.name), "labels": labels, "seeds": []}
                    entry = found.setdefault(held.name, entry)
                    entry["seeds"] = sorted({*entry["seeds"], *run.covers})
        return list(found.values())

    def described(self, model: SaveModel) -> dict[str, Any]:
        entry = self.plan.config.datasets.get(str(model.labels["dataset"]))
        return model.labels | {"path": str(model.path), "outputs": entry.outputs if isinstance(entry, Table) else None}

    def manifest(self, name: str) -> Path:
        return self.folder / MANIFESTS / f"{name}.json"

    def write_manifests(self) -> None:
        for name, content in self.manifests.items():
            write_if_changed(self.manifest(name), json.dumps(content, indent=1))
        for goal, runs in self.plan.goals.items():
            # Snakemake would not run a missing job for the sake of an output that exists.
            if self.plan.makers(runs):
                self.manifest(MODELS if goal == "models" else goal).touch()

    def files(self, target: str, typeset: bool = True, of_any_config: bool = False) -> list[Path]:
        figures = [self.folder / "figures" / f"{target}.{suffix}" for suffix in ("pdf", "png", "tex")]
        suffixes = ("csv", "scores.parquet", *(("md", "tex") if typeset else ()))
        suffixes += PREDICTIONS if target == PREDICTS and (self.has_tables or of_any_config) else ()
        return figures + [self.folder / "tables" / f"{target}.{suffix}" for suffix in suffixes]

    def outdated(self, built: dict[str, str], present: dict[str, str]) -> Iterator[Path]:
        remade = {target for target in self.plan.cells if self.plan.makers(self.plan.goals[target])}
        changed = {name for name in {*built, *present, *TARGETS} if built.get(name, "") != present.get(name)}
        for target in changed | remade:
            yield from self.files(target, of_any_config=True)
        if remade or built != present:
            yield self.folder / "report.html"
        for path in (self.folder / "models").glob("*-*shot.safetensors"):
            model = self.plan.models.get(path)
            # A file of format 1 has no record, and stays while the runs behind its name are finished.
            if not model or (
                not is_finished(model) and (read_record(model.record_path) or self.plan.makers(model.upstream))
            ):
                yield path

    def begin(self) -> list[Path]:
        """Before any job starts: moves what this config would no longer give into `outdated/`, and returns it."""
        present = {name: digest(self.manifests[name]) for name in [*self.plan.cells, REPORT]}
        moved = sorted(filter(Path.exists, self.outdated(read_json(self.manifest(BUILT)).get("from", {}), present)))
        for path in moved:
            (aside := self.folder / OUTDATED / path.relative_to(self.folder)).parent.mkdir(parents=True, exist_ok=True)
            path.replace(aside)
        runs = [*self.plan.wanted(), *self.plan.pending.values()]
        used = {str(piece.folder) for run in runs for one in [run, *run.upstream] for piece in one.pieces}
        # `prune` keeps these, whatever a later dry run writes in the other manifests.
        write_if_changed(self.manifest(BUILT), json.dumps({"from": present, "runs": sorted(used)}, indent=1))
        return moved
