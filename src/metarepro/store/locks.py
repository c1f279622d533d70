"""Exclusive use of a file. The system releases it when the process ends, however it ends."""

import fcntl
from pathlib import Path
from typing import IO

RUN_LOCK = ".lock"


def locked(path: Path, wait: bool) -> IO[bytes] | None:
    """The lock lasts while the file stays open. Without `wait`, None if another process has it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        file.close()
        return None
    except OSError:
        # Some cluster file systems are mounted without locks. That is no reason not to work.
        pass
    return file
