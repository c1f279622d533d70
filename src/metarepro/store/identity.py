"""A user's data is known by its content, so moving it reruns nothing, and changing it does."""

import glob
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from metarepro.errors import InputError
from metarepro.store.files import read_json, write_if_changed

MEMORY = Path("results/runs/.checksums")


@dataclass(frozen=True)
class DataFile:
    path: Path
    checksum: str
    may_be_pattern: bool = False

    def __fspath__(self) -> str:
        return str(self.path)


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


def state_of(files: Mapping[str, str]) -> str:
    """It changes with any write to these files, even one that is undone."""
    stats = {name: os.stat(file) for name, file in files.items()}  # noqa: PTH116 (twice as fast)
    return digest({name: (stat.st_size, stat.st_ctime_ns) for name, stat in stats.items()})


def memory_of(path: Path) -> Path:
    return MEMORY / f"{digest(str(path))[:16]}.json"


def examined(path: Path, may_be_pattern: bool) -> tuple[str, str] | None:
    """The state and checksum of what is there. Files are read again only when their state changes."""
    matches = matching_files(path) if may_be_pattern and not path.exists() else []
    if not (matches or path.exists()):
        return None
    known = read_json(memory_of(path))
    try:
        files = {str(match): str(match) for match in matches} or visible_files(path)
        if known.get("state") != (state := state_of(files)) or "checksum" not in known:
            checksums = {name: file_checksum(Path(file)) for name, file in files.items()}
            if matches:
                refuse_copies(files, checksums)
            content = list(checksums.values()) if matches else checksums
            known = {"state": state, "checksum": checksums.get("") or digest(content), "matches": [*map(str, matches)]}
            write_if_changed(memory_of(path), json.dumps(known))
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    return state, known["checksum"]


def last_matches(pattern: Path) -> list[Path]:
    """Like the checksum, they are remembered where the data is absent."""
    return matching_files(pattern) or list(map(Path, read_json(memory_of(pattern)).get("matches", [])))


def absent(path: Path) -> InputError:
    return InputError(f"{path} does not exist. Paths are relative to the working directory, {Path.cwd()}.")


def identify(path: Path, may_be_pattern: bool = False) -> DataFile:
    """The checksum is remembered among the runs, so that results copied away from their data still resolve."""
    found = examined(path, may_be_pattern)
    if not (checksum := found[1] if found else read_json(memory_of(path)).get("checksum")):
        raise absent(path)
    return DataFile(path, checksum, may_be_pattern)


@contextmanager
def unchanged(files: Iterable[DataFile]) -> Iterator[None]:
    """Stops unless the files hold what their checksums name, from the start of the block to its end."""

    def require(file: DataFile, state: str | None = None) -> str:
        if not (found := examined(file.path, file.may_be_pattern)):
            raise absent(file.path)
        if found != (state or found[0], file.checksum):
            raise InputError(f"{file.path} was edited after this job was planned. Run the same command again.")
        return found[0]

    states = {file: require(file) for file in files}
    yield
    for file, state in states.items():
        require(file, state)
