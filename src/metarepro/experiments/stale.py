"""`reuse_stale`: after a code change, drawing from the newest runs of the same settings."""

from collections.abc import Mapping
from dataclasses import replace

from metarepro.experiments.cells import Cell
from metarepro.store.runs import Run

STALE = "Stale: made by other code than the present."


def or_stand_in(run: Run, earlier: Mapping[str, str]) -> Run:
    if run.record.exists() or run.settings_key not in earlier:
        return run
    return replace(run, stand_in=earlier[run.settings_key])


def with_stand_ins(cell: Cell, earlier: Mapping[str, str]) -> Cell:
    gains = {column: (name, [or_stand_in(r, earlier) for r in runs]) for column, (name, runs) in cell.gains.items()}
    notes = [or_stand_in(note, earlier) if isinstance(note, Run) else note for note in cell.notes]
    reused = replace(cell, runs=[or_stand_in(run, earlier) for run in cell.runs], gains=gains, notes=notes)
    return replace(reused, notes=[*notes, STALE]) if any(run.stand_in for run in reused.all_runs()) else cell
