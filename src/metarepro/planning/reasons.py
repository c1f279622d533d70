"""Why work is left to do when its settings have been run before: other code, or damage."""

import os
import shlex
from collections.abc import Iterable
from typing import Any, NamedTuple

from metarepro.planning.plan import Plan
from metarepro.store.code import source_file
from metarepro.store.index import Store
from metarepro.store.records import Record, read_record
from metarepro.store.runs import Code, Run


class Change(NamedTuple):
    """How the code of a `record` differs from the present: in the revisions of these names, and in these modules."""

    record: Record
    revised: set[str]
    edited: set[str]
    then: Code

    def version(self, module: str) -> str:
        return self.then.edits.get(module, "released")[:8]


def change_since(record: Record, run: Run) -> Change:
    def differing(then: dict[str, Any], now: dict[str, Any]) -> set[str]:
        return {name for name in {*then, *now} if then.get(name) != now.get(name)}

    changes = [
        Change(record, differing(code.revisions, run.code.revisions), differing(code.edits, run.code.edits), code)
        for code in reversed(record.codes)
    ]
    return min(changes, key=lambda change: (len(change.revised), len(change.edited)))


def file_of(module: str) -> str:
    return os.path.relpath(path) if (path := source_file(module)) else module


def duration(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} hours" if seconds >= 360 else f"{seconds / 3600:.2f} hours ({seconds:.0f} s)"


def code_notice(store: Store, work: Iterable[Run]) -> list[str]:
    changes = [change_since(record, run) for run in work for record in store.of_other_code(run)[:1]]
    if not (records := {change.record for change in changes}):
        return []
    seconds = sum(record["seconds"] for record in records)
    lines = [f"The code changed, so {len(records)} finished runs must be made again. They took {duration(seconds)}."]
    if revised := sorted({name for change in changes for name in change.revised}):
        lines.append(f"This release changes the numbers of {', '.join(revised)}: see the changelog.")
    if edited := sorted({file_of(module) for change in changes if not change.revised for module in change.edited}):
        lines.append("If your edits change no number, keep those runs with this, followed by your --configfile:")
        lines.append(f"  metarepro harmless {shlex.join(edited)}")
    return lines


def damage_notice(plan: Plan) -> list[str]:
    damaged = {f"The run {name}": problem for name, problem in plan.store.damaged.items()}
    for model in plan.unsaved:
        if (record := read_record(model.record_path)) and model.path.exists() and record.damage:
            damaged[f"The model {model.path}"] = "it is not as it was written"
    return [
        f"{what} is damaged: {problem}. Any target that needs it makes it again." for what, problem in damaged.items()
    ]
