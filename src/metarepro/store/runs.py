"""Runs: costly outputs, each in a folder named by a hash of all that decides its content."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from metarepro.component import Component
from metarepro.store import code
from metarepro.store.files import write_if_changed
from metarepro.store.identity import DataFile, digest

RUNS = Path("results/runs")
JOBS = Path(".snakemake/jobs")
# Written last: a run is finished exactly when this file exists.
RECORD = "run.json"


def as_json(value: Any, leaf: Callable[[Any], Any]) -> Any:
    """`value` as plain containers, with `leaf` applied to the runs, data files and paths in it."""
    if isinstance(value, Component):
        return {"$component": [value.module, value.factory, as_json(value.options, leaf)]}
    if isinstance(value, dict):
        return {key: as_json(value[key], leaf) for key in sorted(value)}
    if isinstance(value, list | tuple):
        return [as_json(item, leaf) for item in value]
    return leaf(value) if isinstance(value, Run | DataFile | Path) else value


def from_json(entry: dict[str, Any]) -> Any:
    if "$component" in entry:
        return Component(*entry["$component"])
    return Path(entry["$path"]) if "$path" in entry else entry


def parts(value: Any) -> Iterable[Any]:
    yield value
    inner = value.options if isinstance(value, Component) else value
    if isinstance(inner, dict | list | tuple):
        for item in inner.values() if isinstance(inner, dict) else inner:
            yield from parts(item)


def write_job(name: str, description: object) -> Path:
    """Named by its content, so that planning another config meanwhile cannot change a job that is waiting."""
    path = JOBS / f"{name}-{digest(description)[:8]}.json"
    write_if_changed(path, json.dumps(description))
    return path


def run_job_path(config_name: str, run_name: str) -> Path:
    """A cluster node finds its job here, without planning the workflow again."""
    return JOBS / config_name / f"{run_name}.json"


@dataclass(frozen=True, eq=False)
class Run:
    """A call of `metarepro.stages.<stage>.run`. Arguments may hold other runs, which arrive as their folders.

    `settings` decide the result and the key. `extras` are arguments that do not, such as the device.
    """

    stage: str
    settings: dict[str, Any]
    extras: dict[str, Any] = field(default_factory=dict)
    label: str = ""
    # Runs that must finish first, without being an argument.
    after: tuple["Run", ...] = ()
    # What dependants receive, if not the folder: a path inside it.
    product: str = ""
    memory_mb: int = 1000
    threads: int = 1
    # The name of a run of these settings, made by other code, that stands in for this one.
    stand_in: str = ""

    @cached_property
    def modules(self) -> list[str]:
        components = {part.module for part in parts(self.settings) if isinstance(part, Component)}
        return sorted({f"metarepro.stages.{self.stage}", *components})

    @cached_property
    def identity(self) -> dict[str, Any]:
        settings = as_json(self.settings, lambda leaf: leaf.name if isinstance(leaf, Run) else leaf.checksum)
        return {"stage": self.stage, "settings": settings, "code": code.fingerprint(self.modules)}

    @cached_property
    def settings_key(self) -> str:
        """The key without any code, here or upstream. Runs that share it differ only in the code that made them."""
        settings = as_json(self.settings, lambda leaf: leaf.settings_key if isinstance(leaf, Run) else leaf.checksum)
        return digest([self.stage, settings])[:16]

    @cached_property
    def name(self) -> str:
        return self.stand_in or "-".join(filter(None, [self.stage, self.label, digest(self.identity)[:12]]))

    @property
    def folder(self) -> Path:
        return RUNS / self.name

    @property
    def record(self) -> Path:
        return self.folder / RECORD

    @cached_property
    def upstream(self) -> list["Run"]:
        return [part for part in parts([self.settings, self.extras, self.after]) if isinstance(part, Run)]

    @property
    def uses_gpu(self) -> bool:
        """Whether it is worth a GPU: it trains, or runs a convolutional network."""
        return self.extras.get("device", "cpu") != "cpu" and self.settings.get("steps") != 0

    def job(self) -> dict[str, Any]:
        """All that `metarepro.jobs.runner` needs to carry out this run."""
        job = {
            "name": self.name,
            "modules": self.modules,
            "plugin_folders": code.plugin_folders,
            "identity": json.dumps(self.identity | {"settings_key": self.settings_key}),
            "arguments": self.settings | self.extras,
            "upstream": sorted({run.name for run in self.upstream}),
            "data": [part.checksum for part in parts(self.settings) if isinstance(part, DataFile)],
            "uses_gpu": self.uses_gpu,
        }
        return dict(as_json(job, located))


def located(leaf: Run | DataFile | Path) -> dict[str, str]:
    """The path that a job receives for it, as `from_json` reads it."""
    if isinstance(leaf, Run):
        return {"$path": str(leaf.folder / leaf.product)}
    return {"$path": str(leaf.path if isinstance(leaf, DataFile) else leaf)}


def unfinished(wanted: Iterable[Run]) -> dict[str, Run]:
    """What is left to do, by name. The search stops at finished runs: their inputs need not exist."""
    found: dict[str, Run] = {}
    waiting = list(wanted)
    while waiting:
        run = waiting.pop()
        if run.name not in found and not run.record.exists():
            found[run.name] = run
            waiting += run.upstream
    return found
