"""Download one archive or pickle, or a folder."""

import tarfile
import zipfile
import zlib
from functools import partial
from pathlib import Path

from metarepro.data.readers.downloads import explaining_failure, fetch
from metarepro.data.readers.pickles import read_pickle
from metarepro.errors import InputError
from metarepro.runs.data import Download
from metarepro.stages.data.download_folder import download_folder
from metarepro.store.identity import file_checksum
from metarepro.store.records import DOWNLOAD_CHECKSUMS


def check_archive(path: Path, holds: str) -> None:
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                names = archive.namelist()
                if damaged := archive.testzip():
                    raise zipfile.BadZipFile(damaged)
        else:
            with tarfile.open(path) as tar:
                names = tar.getnames()
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError):
        raise ValueError("what arrived is not a whole archive; it may be an error page, or cut off.") from None
    if not any(holds in name for name in names):
        raise ValueError(f"the archive holds no file with '{holds}' in its name.")


def check_pickle(path: Path, holds: str) -> None:
    try:
        with path.open("rb") as file:
            content = read_pickle(file, "what arrived")
    except InputError as error:
        raise ValueError(error) from None
    if not isinstance(content, dict) or holds not in content:
        raise ValueError(f"the pickle has no '{holds}'.")


def download_file(out: Path, *, url: str, sha256: str | None, holds: str, dataset: str) -> None:
    with explaining_failure(url, dataset):
        fetch(url, out / "data", sha256, partial(check_pickle if url.endswith(".pkl") else check_archive, holds=holds))
    (out / DOWNLOAD_CHECKSUMS).write_text(file_checksum(out / "data") + "\n")


def download(run: Download) -> None:
    if run.is_folder:
        download_folder(run.folder, url=run.url, subfolder=run.subfolder, holds=run.holds, dataset=run.dataset)
    else:
        download_file(run.folder, url=run.url, sha256=run.sha256, holds=run.holds, dataset=run.dataset)
