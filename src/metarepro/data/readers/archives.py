"""The files in a folder or a zip, read alike."""

import io
import os
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from metarepro.errors import InputError

Opener = Callable[[], IO[bytes]]


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def list_files(source: Path) -> dict[PurePosixPath, Opener]:
    """In order of name, without hidden files and the `__MACOSX` copies that macOS adds to a zip."""
    openers: dict[str, Opener]
    if source.is_dir():
        paths = [Path(folder, name) for folder, _, names in os.walk(source, followlinks=True) for name in names]
        openers = {path.relative_to(source).as_posix(): partial(io.FileIO, path) for path in paths}
    elif zipfile.is_zipfile(source):
        archive = zipfile.ZipFile(source)
        openers = {name: partial(archive.open, name) for name in archive.namelist()}
    else:
        raise InputError(f"{source} is neither a folder nor a whole zip file.")
    files = {PurePosixPath(name): openers[name] for name in sorted(openers)}
    return {name: opener for name, opener in files.items() if not any(map(is_clutter, name.parts))}
