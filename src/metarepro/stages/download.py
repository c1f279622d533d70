"""Download one archive."""

import tarfile
import zipfile
import zlib
from functools import partial
from pathlib import Path

from metarepro.data.downloads import explaining_failure, fetch
from metarepro.store.identity import file_checksum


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


def run(out: Path, *, url: str, sha256: str | None, holds: str, dataset: str) -> None:
    with explaining_failure(url, dataset):
        fetch(url, out / "data", sha256, partial(check_archive, holds=holds))
    (out / "sha256.txt").write_text(file_checksum(out / "data") + "\n")
