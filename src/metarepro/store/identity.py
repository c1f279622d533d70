"""A user's data is known by its content, so moving it reruns nothing, and changing it does."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path

from metarepro.errors import InputError
from metarepro.store.files import write_if_changed

MEMORY = Path("results/runs/.checksums")


@dataclass(frozen=True)
class DataFile:
    path: Path
    checksum: str


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def visible_files(path: Path) -> dict[str, str]:
    if path.is_file():
        return {"": str(path)}
    files: dict[str, str] = {}
    for folder, folders, names in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        inside = Path(folder).relative_to(path).as_posix()
        files |= {f"{inside}/{name}": f"{folder}/{name}" for name in names if not name.startswith(".")}
    return files


def identify(path: Path) -> DataFile:
    """Files are read again only when their sizes or times change.

    The checksum is remembered among the runs, so that results copied away from their data still resolve.
    """
    record = MEMORY / f"{digest(str(path))[:16]}.json"
    known = json.loads(record.read_text()) if record.exists() else {}
    if path.exists():
        try:
            files = visible_files(path)
            stats = {name: os.stat(file) for name, file in files.items()}  # noqa: PTH116 (twice as fast)
            state = digest({name: (stat.st_size, stat.st_ctime_ns) for name, stat in stats.items()})
            if known.get("state") != state:
                checksums = {name: file_checksum(Path(file)) for name, file in files.items()}
                known = {"state": state, "checksum": checksums.get("") or digest(checksums)}
                write_if_changed(record, json.dumps(known))
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    elif not known:
        raise InputError(f"{path} does not exist. Paths are relative to the working directory, {Path.cwd()}.")
    return DataFile(path, known["checksum"])
