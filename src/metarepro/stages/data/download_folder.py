"""Download the NumPy files in one subfolder of an FTP folder. Files that have arrived are kept."""

import re
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urlsplit

import numpy as np

from metarepro.data.readers.downloads import explaining_failure, fetch, ftp_server
from metarepro.progress import Progress
from metarepro.store.identity import file_checksum
from metarepro.store.records import DOWNLOAD_CHECKSUMS


def list_remote(url: str, ending: str) -> list[str]:
    if not url.startswith("ftp:"):
        raise ValueError("this data set is a folder, and needs an ftp:// address.")
    with ftp_server(url) as server:
        server.cwd(unquote(urlsplit(url).path))
        # Only the last part of each name is used, so that a server cannot choose where files land.
        return sorted(PurePosixPath(entry).name for entry in server.nlst() if entry.endswith(ending))


def without_capitals(name: str) -> str:
    """Percent-encoded, since the disks of macOS take `2b` and `2B` for one name. `unquote` undoes it."""
    return re.sub("[A-Z%]", lambda letter: f"%{ord(letter[0]):02x}", name)


def check_array(path: Path) -> None:
    with path.open("rb") as file:
        np.lib.format.read_array(file, allow_pickle=False)


def download_folder(out: Path, *, url: str, subfolder: str, holds: str, dataset: str) -> None:
    url = f"{url.rstrip('/')}/{subfolder}/"
    with explaining_failure(url, dataset):
        files = {name: f"{subfolder}/{without_capitals(name)}" for name in list_remote(url, holds)}
        if not files:
            raise ValueError(f"it holds no *{holds} files.")
        progress = Progress("downloading", len(files), "file")
        for name, file in files.items():
            fetch(url + quote(name), out / "data" / file, None, check_array)
            progress.advance(1)
    checksums = (f"{file_checksum(out / 'data' / file)}  {file}\n" for file in files.values())
    (out / DOWNLOAD_CHECKSUMS).write_text("".join(checksums))
