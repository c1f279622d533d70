"""A config's targets and models, and the work that is left to do for them. The Snakefile is built on this."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from metarepro.cluster.cards import torch_has_gpu
from metarepro.errors import InputError
from metarepro.experiments.study import Study
from metarepro.planning.models import models_of
from metarepro.store.records import is_finished
from metarepro.store.runs import Run
from metarepro.targets.catalogue import TARGETS, load_config
from metarepro.targets.sweeps import sweep_target


class Plan:
    """`goals` has the runs behind each target and behind `models`. `pending` is the work that they lack, by name."""

    def __init__(
        self,
        settings: Mapping[str, Any],
        presets: Path,
        from_file: bool = True,
        has_gpu: Callable[[], bool] = torch_has_gpu,
    ) -> None:
        study = Study(load_config(settings, presets, from_file), has_gpu)
        self.config, self.store, self.folder = study.config, study.store, Path("results", study.config.name)
        sweeps = {name: sweep_target(name, sweep, TARGETS) for name, sweep in self.config.sweeps.items()}
        self.targets = TARGETS | sweeps
        grids = {name: list(target.cells(study)) for name, target in self.targets.items()}
        self.cells = {name: cells for name, cells in grids.items() if cells}
        if not self.cells:
            raise InputError(
                "This config names no data sets, and `extends` passes on budgets only. "
                "Add for example `lava: {datasets: [sine]}` or `tasml: {datasets: [cifar_fs]}`."
            )
        self.goals = {name: [run for cell in cells for run in cell.all_runs()] for name, cells in self.cells.items()}
        wanted = self.wanted()
        self.models = models_of(study)
        # Weights that other code made may not fit the present networks, so stale runs are never saved as models.
        self.goals["models"] = [] if self.config.reuse_stale else list(self.models.values())
        self.unsaved = [model for model in self.models.values() if not (self.config.reuse_stale or is_finished(model))]
        wanted += [run for model in self.unsaved for run in model.upstream]
        self.pending = self.store.locate(wanted, self.config.reuse_stale) | {one.name: one for one in self.unsaved}

    def wanted(self) -> list[Run]:
        return [run for runs in self.goals.values() for run in runs]

    def makers(self, runs: Iterable[Run]) -> list[Run]:
        return makers(runs, self.pending)

    def work_for(self, goals: Iterable[str]) -> list[Run]:
        return in_order(self.makers(run for goal in goals for run in self.goals[goal]), self.pending)


def makers(runs: Iterable[Run], pending: Mapping[str, Run]) -> list[Run]:
    """The pending work that gives these runs' items."""
    names = dict.fromkeys(piece.name for run in runs for piece in run.pieces)
    return [pending[name] for name in names if name in pending]


def in_order(work: Iterable[Run], pending: Mapping[str, Run]) -> list[Run]:
    """This work, each run after the pending ones that it needs."""
    found: dict[Run, None] = {}

    def visit(run: Run) -> None:
        if run not in found:
            for earlier in makers(run.upstream, pending):
                visit(earlier)
            found[run] = None

    for run in work:
        visit(run)
    return list(found)
