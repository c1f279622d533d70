"""A user's data is known by its content, so moving it reruns nothing, and changing it does."""

import glob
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


def matching_files(pattern: Path) -> list[Path]:
    """`pattern` itself if it exists. Excel's lock files, which start with ~$, match nothing."""
    if pattern.exists():
        return [pattern]
    matches = map(Path, sorted(glob.glob(str(pattern), recursive=True)))  # noqa: PTH207 (takes absolute patterns)
    return [path for path in matches if path.is_file() and not path.name.startswith("~$")]


def refuse_copies(files: dict[str, str], checksums: dict[str, str]) -> None:
    """A copy's rows would be in a task's support and among its queries."""
    originals: dict[str, str] = {}
    for name, checksum in checksums.items():
        if (original := originals.setdefault(checksum, name)) != name:
            raise InputError(f"{files[original]} and {files[name]} are the same. Remove one, or narrow `path`.")


def visible_files(path: Path) -> dict[str, str]:
    if path.is_file():
        return {"": str(path)}
    files: dict[str, str] = {}
    for folder, folders, names in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        inside = Path(folder).relative_to(path).as_posix()
        files |= {f"{inside}/{name}": f"{folder}/{name}" for name in names if not name.startswith(".")}
    return files


def identify(path: Path, may_be_pattern: bool = False) -> DataFile:
    """Files are read again only when their sizes or times change.

    The checksum is remembered among the runs, so that results copied away from their data still resolve.
    """
    record = MEMORY / f"{digest(str(path))[:16]}.json"
    known = json.loads(record.read_text()) if record.exists() else {}
    matches = matching_files(path) if may_be_pattern and not path.exists() else []
    if matches or path.exists():
        try:
            files = {str(match): str(match) for match in matches} or visible_files(path)
            stats = {name: os.stat(file) for name, file in files.items()}  # noqa: PTH116 (twice as fast)
            state = digest({name: (stat.st_size, stat.st_ctime_ns) for name, stat in stats.items()})
            if known.get("state") != state:
                checksums = {name: file_checksum(Path(file)) for name, file in files.items()}
                if matches:
                    refuse_copies(files, checksums)
                content = list(checksums.values()) if matches else checksums
                known = {"state": state, "checksum": checksums.get("") or digest(content)}
                write_if_changed(record, json.dumps(known))
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    elif not known:
        raise InputError(f"{path} does not exist. Paths are relative to the working directory, {Path.cwd()}.")
    return DataFile(path, known["checksum"])
