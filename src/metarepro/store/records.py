"""What is known about a finished run, in its `run.json`."""

import json
import platform
import sys
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from metarepro.store.runs import RECORD, RUNS

DOWNLOAD_CHECKSUMS = "sha256.txt"
LIBRARIES = ("metarepro", "numpy", "pillow", "scipy", "torch")


def read_record(name: str) -> dict[str, Any]:
    return dict(json.loads((RUNS / name / RECORD).read_text(encoding="utf-8")))


def data_checksums(folder: Path, job: dict[str, Any]) -> list[str]:
    """Of every file and download that went into the run, however far upstream."""
    found = {*job["data"], *(checksum for name in job["upstream"] for checksum in read_record(name).get("data", []))}
    if (folder / DOWNLOAD_CHECKSUMS).exists():
        found |= {line.split()[0] for line in (folder / DOWNLOAD_CHECKSUMS).read_text().splitlines()}
    return sorted(found)


def device_used() -> str:
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        return f"cuda: {torch.cuda.get_device_name()}"
    return f"cpu: {platform.machine()}" + (f", {torch.backends.cpu.get_cpu_capability()}" if torch else "")


def new_record(folder: Path, job: dict[str, Any], seconds: float) -> dict[str, Any]:
    return dict(json.loads(job["identity"])) | {
        "upstream": job["upstream"],
        "data": data_checksums(folder, job),
        "device": device_used(),
        "seconds": round(seconds, 1),
        "finished": datetime.now(UTC).isoformat(),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
    }


def newest_by_settings() -> dict[str, str]:
    """For each settings key, the name of the run that finished last."""
    records = {path.parent.name: read_record(path.parent.name) for path in RUNS.glob(f"*/{RECORD}")}
    keyed = sorted((record["finished"], name) for name, record in records.items() if "settings_key" in record)
    return {records[name]["settings_key"]: name for _, name in keyed}
