"""What a job is doing, and why it failed. It is a file, so that it also reaches the terminal from a cluster's node."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from metarepro.jobs.job import JOB_FILES
from metarepro.store.files import read_json, replacing


def status_file(job: str) -> Path:
    return JOB_FILES / f"{job}.json"


@dataclass
class Status:
    """The job is `share` of the way through its run number `run`, and `text` has that run's latest score."""

    run: int = 0
    share: float = 0.0
    text: str = ""
    failures: list[str] = field(default_factory=list)

    def write(self, job: str) -> None:
        # A full disk should not cost the training that it only reports on.
        with suppress(OSError), replacing(status_file(job)) as partial:
            partial.write_text(json.dumps(asdict(self)), encoding="utf-8")


def read_status(job: str) -> Status:
    return Status(**read_json(status_file(job)))
