"""A config's targets, and the runs that are left to do for them. The Snakefile is built on this."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from metarepro.config.loading import load, read_preset
from metarepro.errors import InputError
from metarepro.experiments import lava, lava_time, tasml
from metarepro.experiments.cells import Cell
from metarepro.experiments.lava_images import lava_images
from metarepro.experiments.models import Models
from metarepro.experiments.stale import with_stand_ins
from metarepro.experiments.study import Study
from metarepro.store.code import fingerprint
from metarepro.store.files import write_if_changed
from metarepro.store.records import newest_by_settings
from metarepro.store.runs import Run, unfinished, write_job

EXPERIMENTS: list[Callable[[Study], Iterator[Cell]]] = [
    tasml.tasml_accuracy,
    tasml.tasml_random_init,
    tasml.tasml_top_m,
    tasml.tasml_beta,
    tasml.tasml_kernels,
    tasml.tasml_outer_loss,
    tasml.tasml_rate,
    tasml.tasml_signature,
    tasml.tasml_learners,
    lava.lava_sine,
    lava.lava_noise,
    lava.lava_sine_fits,
    lava.lava_variance,
    lava.lava_regression,
    lava_images,
    lava_time.lava_time_degree,
    lava_time.lava_time_support,
]
TARGETS = [experiment.__name__ for experiment in EXPERIMENTS]


class Plan:
    def __init__(self, settings: Mapping[str, Any], presets: Path, from_file: bool = True) -> None:
        self.config = load(settings, presets, from_file)
        study = Study(self.config, load(read_preset("paper", presets), presets))
        grids = {experiment.__name__: list(experiment(study)) for experiment in EXPERIMENTS}
        self.cells = {target: cells for target, cells in grids.items() if cells}
        if not self.cells:
            raise InputError(
                "This config names no data sets, and `extends` passes on budgets only. "
                "Add for example `lava: {datasets: [sine]}` or `tasml: {datasets: [cifar_fs]}`."
            )
        self.folder = Path("results", self.config.name)
        if self.config.reuse_stale:
            earlier = newest_by_settings()
            self.cells = {target: [with_stand_ins(c, earlier) for c in cells] for target, cells in self.cells.items()}
        self.models = Models(study)
        # Weights that other code made may not fit the present networks, so stale runs are never saved as models.
        self.wanted = self.runs_for(self.cells) + ([] if self.config.reuse_stale else self.models.runs())
        self.pending = unfinished(self.wanted)

    def runs_for(self, targets: Iterable[str]) -> list[Run]:
        return [run for target in targets for cell in self.cells[target] for run in cell.all_runs()]

    def records(self, target: str) -> list[str]:
        return sorted({str(run.record) for run in self.runs_for([target])})

    def manifest(self, target: str) -> Path:
        return self.folder / ".manifests" / f"{target}.json"

    def description(self, target: str) -> dict[str, Any]:
        return {"cells": [cell.description() for cell in self.cells[target]]}

    def table_job(self, target: str) -> Path:
        return write_job(target, self.description(target))

    def write_manifests(self) -> None:
        """A table depends on its manifest, which changes exactly when its runs or the reporting code do."""
        code = fingerprint(f"metarepro.reporting.{module}" for module in ("summary", "text_tables", "figures"))
        for target in self.cells:
            manifest = {"target": target, "code": code} | self.description(target)
            write_if_changed(self.manifest(target), json.dumps(manifest, indent=1))
