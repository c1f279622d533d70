"""Fetching one file: resumed, checked, and moved into place only when it is right."""

import ftplib
import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from urllib.parse import unquote, urlsplit

import requests

from metarepro.errors import InputError
from metarepro.progress import Progress, log

ATTEMPTS, TIMEOUT_SECONDS, CHUNK_BYTES = 3, 60, 2**16
# Zenodo refuses the name that requests gives itself. A position in a compressed reply would not be one in the file.
HEADERS = {"User-Agent": "metarepro", "Accept-Encoding": "identity"}
FAILURES = (ValueError, OSError, EOFError, ftplib.Error)


@contextmanager
def explaining_failure(url: str, dataset: str) -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        raise InputError(
            f"Could not download {url}: {error}\n"
            "Run again to carry on, or fetch it by hand and add this to your config:\n"
            f"  datasets: {{{dataset}: {{path: WHERE_YOU_SAVED_IT}}}}"
        ) from None


class Partial:
    """What has arrived of a file, and the server's name for that version of it."""

    def __init__(self, target: Path, has_checksum: bool) -> None:
        self.path, self.version = (target.with_name(f".partial-{target.name}{end}") for end in ("", ".version"))
        self.has_checksum = has_checksum

    @property
    def usable_bytes(self) -> int:
        """Without a version or a checksum, nothing would show that the rest came from another file."""
        is_usable = self.path.exists() and (self.has_checksum or self.version.exists())
        return self.path.stat().st_size if is_usable else 0

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.version.unlink(missing_ok=True)


def over_http(url: str, partial: Partial) -> None:
    headers = dict(HEADERS)
    if start := partial.usable_bytes:
        headers["Range"] = f"bytes={start}-"
        # A server whose file has changed since then sends all of it.
        headers |= {"If-Range": partial.version.read_text()} if partial.version.exists() else {}
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as reply:
        if start and reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        reply.raise_for_status()
        if reply.status_code != HTTPStatus.PARTIAL_CONTENT:
            start, tag = 0, reply.headers.get("ETag", "")
            partial.discard()
            # If-Range takes no weak tag.
            if version := tag if tag.startswith('"') else reply.headers.get("Last-Modified"):
                partial.version.write_text(version)
        length = int(reply.headers.get("Content-Length", 0))
        progress = Progress("downloading", start + length, "B") if length else None
        if progress:
            progress.skip(start)
        with partial.path.open("ab") as file:
            for chunk in reply.iter_content(CHUNK_BYTES):
                file.write(chunk)
                if progress:
                    progress.advance(len(chunk))


@contextmanager
def ftp_server(url: str) -> Iterator[ftplib.FTP]:
    address = urlsplit(url)
    with ftplib.FTP(timeout=TIMEOUT_SECONDS) as server:
        server.connect(address.hostname or "", address.port or 21)
        server.login()
        yield server


def over_ftp(url: str, partial: Partial) -> None:
    with ftp_server(url) as server, partial.path.open("wb") as file:
        server.retrbinary(f"RETR {unquote(urlsplit(url).path)}", file.write)


def verify(path: Path, checksum: str) -> None:
    algorithm, _, wanted = checksum.rpartition(":")
    with path.open("rb") as file:
        found = hashlib.file_digest(file, algorithm or "sha256").hexdigest()
    if found != wanted:
        raise ValueError(f"what arrived has the checksum {found}, and the published file has {wanted}.")


def attempt(url: str, partial: Partial, checksum: str | None, check: Callable[[Path], None]) -> None:
    (over_ftp if url.startswith("ftp:") else over_http)(url, partial)
    try:
        check(partial.path)
        if checksum:
            verify(partial.path, checksum)
    except ValueError:
        partial.discard()
        raise


def fetch(url: str, target: Path, checksum: str | None, check: Callable[[Path], None]) -> None:
    """`check` raises ValueError for content that is wrong. `checksum` is a SHA-256, or starts like `md5:`."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial, failures = Partial(target, bool(checksum)), 0
    furthest = partial.usable_bytes
    while not target.exists():
        log.info("downloading %s", url)
        try:
            attempt(url, partial, checksum, check)
            partial.path.replace(target)
        except FAILURES as error:
            # An attempt that got further than any before does not count, so a slow host may drop any number.
            failures = 0 if partial.usable_bytes > furthest else failures + 1
            furthest = max(furthest, partial.usable_bytes)
            if failures == ATTEMPTS:
                raise
            log.warning("%s", error)
            time.sleep(1 + failures)
        finally:
            if not partial.usable_bytes:
                partial.discard()
