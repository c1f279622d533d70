"""What is known about a finished run, in its `run.json`, and whether its files are still those that it wrote."""

import json
import platform
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from metarepro.errors import InputError
from metarepro.store.checkpoint_file import CHECKPOINT_FILE
from metarepro.store.files import flush_to_disk, read_json, write_if_changed
from metarepro.store.identity import digest, file_checksum, state_of, visible_files
from metarepro.store.runs import RECORD, Code, Item, Run

FORMAT = 2
DOWNLOAD_CHECKSUMS = "sha256.txt"
LIBRARIES = ("metarepro", "numpy", "pillow", "scipy", "torch")


def hidden(path: Path, ending: str = "") -> Path:
    return path.with_name(f".{path.name}{ending}")


def outputs_in(folder: Path) -> list[str]:
    names = (name.removeprefix("./") for name in visible_files(folder))
    return sorted(name for name in names if name not in (RECORD, CHECKPOINT_FILE))


@dataclass(eq=False)
class Record:
    """It is written last, and twice, so that losing one copy costs no training."""

    path: Path
    content: dict[str, Any] = field(repr=False)

    def __getitem__(self, key: str) -> Any:
        return self.content[key]

    @property
    def folder(self) -> Path:
        return self.path.parent

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def is_present_format(self) -> bool:
        return bool(self.content.get("format") == FORMAT)

    @cached_property
    def covers(self) -> tuple[Item, ...]:
        return tuple(self["covers"])

    @property
    def codes(self) -> list[Code]:
        """The code that made it, then any that was declared to give the same numbers."""
        return [Code(**code) for code in self["code"]]

    def fits(self, run: Run) -> bool:
        return bool(self["settings_key"] == run.settings_key and any(code.key == run.code.key for code in self.codes))

    def write(self) -> None:
        for copy in (hidden(self.path), self.path):
            write_if_changed(copy, json.dumps(self.content, indent=1))
            flush_to_disk(copy)

    def remove(self) -> None:
        for copy in (hidden(self.path), self.path):
            copy.unlink(missing_ok=True)

    def verified_state(self) -> str:
        return digest([self["files"], state_of({name: str(self.folder / name) for name in self["files"]})])

    def mark_verified(self) -> None:
        # A store that cannot be written to is merely read again next time.
        with suppress(OSError):
            write_if_changed(hidden(self.path, "-verified"), json.dumps({"state": self.verified_state()}))

    @cached_property
    def damage(self) -> str:
        """Empty if there is none. Files are read again only when they have been written to or copied."""
        try:
            if read_json(hidden(self.path, "-verified")).get("state") == self.verified_state():
                return ""
            for name, checksum in self["files"].items():
                if file_checksum(self.folder / name) != checksum:
                    return f"{name} is not as it was written"
        except FileNotFoundError as error:
            return f"{Path(error.filename).name} is missing"
        except OSError as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
        self.mark_verified()
        return ""


def read_record(path: Path) -> Record | None:
    """From whichever copy is whole."""
    if not (content := read_json(path)).get("finished"):
        if not (content := read_json(hidden(path))).get("finished"):
            return None
        with suppress(OSError):
            Record(path, content).write()
    if content.get("format", 1) > FORMAT:
        raise InputError(f"{path} has format {content['format']}, and this metarepro reads up to {FORMAT}. Upgrade it.")
    return Record(path, content)


def is_finished(run: Run) -> bool:
    """Whether its own record is of these settings and this code, and its files are whole."""
    record = read_record(run.record_path)
    return bool(record and record.fits(run) and not record.damage)


def data_checksums(run: Run, folder: Path, upstream: list[Record]) -> list[str]:
    """Of every file and download that went into the run, however far upstream."""
    found = {*(file.checksum for file in run.data_files), *(one for record in upstream for one in record["data"])}
    if (folder / DOWNLOAD_CHECKSUMS).exists():
        found |= {line.split()[0] for line in (folder / DOWNLOAD_CHECKSUMS).read_text().splitlines()}
    return sorted(found)


def device_used() -> str:
    torch = sys.modules.get("torch")
    # Trying a card that turns out to be of no use starts CUDA too, but takes only a block or two of 512 bytes.
    if torch and torch.cuda.max_memory_allocated() > 2048:
        return f"cuda: {torch.cuda.get_device_name()}"
    return f"cpu: {platform.machine()}" + (f", {torch.backends.cpu.get_cpu_capability()}" if torch else "")


def write_record(path: Path, run: Run, files: list[str], upstream: list[Record], seconds: float, job: str) -> None:
    """`files` are relative to the record's folder. `job` is the output of the workflow's job, if one made them."""
    for name in files:
        flush_to_disk(path.parent / name)
    content = {
        "format": FORMAT,
        "stage": run.stage,
        "settings": run.settings,
        "settings_key": run.settings_key,
        "covers": run.covers,
        "code": [run.code._asdict()],
        "files": {name: file_checksum(path.parent / name) for name in files},
        "upstream": sorted(record.name for record in upstream),
        "data": data_checksums(run, path.parent, upstream),
        "job": job,
        "device": device_used(),
        "seconds": round(seconds, 1),
        "finished": datetime.now(UTC).isoformat(),
        "versions": {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES},
    }
    record = Record(path, content)
    record.write()
    record.mark_verified()
