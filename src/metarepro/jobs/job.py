"""A job: runs of one rule, made one after another in one process, since starting torch takes seconds."""

import pickle
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from metarepro.store.files import replacing
from metarepro.store.runs import Run, canonical

# A job's output lists the runs that it made.
RECEIPTS = Path("results/jobs")
JOB_FILES = Path(".snakemake/jobs")


@dataclass(eq=False)
class Job:
    """`cards` is "any" where nothing hands out GPUs, "scheduler" on a cluster, or else those to pick from."""

    name: str
    runs: list[Run]
    plugin_folders: list[Path]
    cards: str = "any"
    # Its threads and resources at the first attempt.
    needs: dict[str, Any] = field(default_factory=dict)

    @property
    def rule(self) -> str:
        return self.runs[0].stage

    @property
    def receipt(self) -> Path:
        return RECEIPTS / self.rule / f"{self.name}.txt"

    def values(self, setting: str) -> list[Any]:
        """The different values that its runs have for a setting, however deep in their fields."""
        found = [canonical(part) for run in self.runs for name, part in run.parts if name == setting]
        return [value for index, value in enumerate(found) if value not in found[:index]]

    def write(self) -> None:
        """A cluster node finds it there, without planning the workflow again."""
        with replacing(JOB_FILES / f"{self.name}.pickle") as partial:
            partial.write_bytes(pickle.dumps(self))


def read_job(name: str) -> Job:
    job: Job = pickle.loads((JOB_FILES / f"{name}.pickle").read_bytes())
    return job
