"""The files in a folder or a zip, read alike, and those that a pattern matches."""

import glob
import io
import os
import zipfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from metarepro.errors import InputError
from metarepro.store.identity import matching_files

Opener = Callable[[], IO[bytes]]


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name == "__MACOSX"


def files_matching(source: Path) -> list[Path]:
    if source.is_dir():
        kinds = Counter("**/" * (len(name.parts) > 1) + f"*{name.suffix}" for name in list_files(source))
        pattern = Path(glob.escape(str(source)), max(kinds, key=kinds.__getitem__, default="*.csv"))
        raise InputError(f"{source} is a folder. Name a file in it, or give a pattern such as '{pattern}'.")
    if not (files := matching_files(source)):
        raise InputError(f"No file matches {source}, and these results need it read again. Restore it.")
    return files


def list_files(source: Path) -> dict[PurePosixPath, Opener]:
    """In order of name, without hidden files and the `__MACOSX` copies that macOS adds to a zip."""
    openers: dict[str, Opener]
    if source.is_dir():
        paths = [Path(folder, name) for folder, _, names in os.walk(source, followlinks=True) for name in names]
        openers = {path.relative_to(source).as_posix(): partial(io.FileIO, path) for path in paths}
    elif zipfile.is_zipfile(source):
        archive = zipfile.ZipFile(source)
        openers = {name: partial(archive.open, name) for name in archive.namelist() if not name.endswith("/")}
    else:
        raise InputError(f"{source} is neither a folder nor a whole zip file.")
    files = {PurePosixPath(name): openers[name] for name in sorted(openers)}
    return {name: opener for name, opener in files.items() if not any(map(is_clutter, name.parts))}
