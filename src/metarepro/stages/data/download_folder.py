"""Download the NumPy files in the subfolders of an FTP folder. Files that have arrived are kept."""

import ftplib
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

import numpy as np

from metarepro.data.readers.downloads import TIMEOUT_SECONDS, explaining_failure, fetch
from metarepro.progress import Progress
from metarepro.store.identity import file_checksum
from metarepro.store.records import DOWNLOAD_CHECKSUMS


def list_remote(url: str, ending: str) -> list[str]:
    address = urlsplit(url)
    if address.scheme != "ftp":
        raise ValueError("this data set is a folder, and needs an ftp:// address.")
    with ftplib.FTP(timeout=TIMEOUT_SECONDS) as server:
        server.connect(address.hostname or "", address.port or 21)
        server.login()
        server.cwd(address.path)
        # Only the last part of each name is used, so that a server cannot choose where files land.
        folders = [name for entry in server.nlst() if (name := PurePosixPath(entry).name) and "." not in name]
        return [
            f"{folder}/{PurePosixPath(entry).name}"
            for folder in folders
            for entry in server.nlst(folder)
            if entry.endswith(ending)
        ]


def check_array(path: Path) -> None:
    with path.open("rb") as file:
        np.lib.format.read_array(file, allow_pickle=False)


def download_folder(out: Path, *, url: str, holds: str, dataset: str) -> None:
    with explaining_failure(url, dataset):
        names = sorted(list_remote(url, holds))
        if not names:
            raise ValueError(f"its subfolders hold no *{holds} files.")
        progress = Progress("downloading", len(names), "file")
        for name in names:
            fetch(f"{url.rstrip('/')}/{name}", out / "data" / name, None, check_array)
            progress.advance(1)
    (out / DOWNLOAD_CHECKSUMS).write_text("".join(f"{file_checksum(out / 'data' / name)}  {name}\n" for name in names))
