"""The checkpoint of an unfinished run: a line of JSON, then the content.

Its checksum also covers the name of the run's folder, which holds the key of the settings, data and code.
"""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from metarepro.progress import log
from metarepro.store.files import flush_to_disk, replacing

CHECKPOINT_FILE = "checkpoint"


class Saved(NamedTuple):
    content: bytes
    # Spent on the run so far, over all attempts.
    seconds: float


def stamp(folder: Path, saved: Saved) -> str:
    checksum = hashlib.sha256(f"{folder.name} {saved.seconds}".encode())
    checksum.update(saved.content)
    return checksum.hexdigest()


def write_checkpoint(folder: Path, saved: Saved) -> None:
    with replacing(folder / CHECKPOINT_FILE) as partial:
        with partial.open("wb") as file:
            file.write(json.dumps([stamp(folder, saved), saved.seconds]).encode() + b"\n")
            file.write(saved.content)
        flush_to_disk(partial)


def read_checkpoint(folder: Path) -> Saved | None:
    if not (folder / CHECKPOINT_FILE).exists():
        return None
    header, _, content = (folder / CHECKPOINT_FILE).read_bytes().partition(b"\n")
    try:
        claimed, seconds = json.loads(header)
    except (ValueError, TypeError):
        claimed, seconds = None, 0
    if claimed != stamp(folder, saved := Saved(content, seconds)):
        log.warning("The checkpoint is damaged, or belongs to another run. Starting from the first step.")
        return None
    return saved
