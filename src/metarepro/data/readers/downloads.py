"""Fetching one file: retried, checked, and moved into place only when it is right."""

import ftplib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pooch

from metarepro.errors import InputError
from metarepro.progress import log

RETRIES, TIMEOUT_SECONDS = 2, 60


@contextmanager
def explaining_failure(url: str, dataset: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, OSError, EOFError, ftplib.Error) as error:
        raise InputError(
            f"Could not download {url}: {error}\n"
            "Nothing wrong was cached. Run again, or fetch it by hand and add this to your config:\n"
            f"  datasets: {{{dataset}: {{path: WHERE_YOU_SAVED_IT}}}}"
        ) from None


def fetch(url: str, target: Path, sha256: str | None, check: Callable[[Path], None]) -> None:
    """`check` raises ValueError for content that is wrong, which pooch then discards and retries."""
    address, bar = urlsplit(url), sys.stderr.isatty()
    if address.scheme == "ftp":
        transfer = pooch.FTPDownloader(port=address.port or 21, timeout=TIMEOUT_SECONDS, progressbar=bar)
        # pooch takes the port apart from the address.
        url = address._replace(netloc=address.hostname or "").geturl()
    else:
        transfer = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, progressbar=bar)

    def checked_transfer(url: str, partial: str, cache: pooch.Pooch) -> None:
        try:
            transfer(url, partial, cache)
        except ftplib.all_errors as error:
            raise ValueError(error) from error
        check(Path(partial))

    log.info("downloading %s", url)
    pooch.get_logger().setLevel("WARNING")
    cache = pooch.Pooch(target.parent, "", {target.name: sha256}, {target.name: url}, retry_if_failed=RETRIES)
    cache.fetch(target.name, downloader=checked_transfer)
