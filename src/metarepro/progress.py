"""Progress lines in the log, and word of it for the workflow's display or else a bar of its own."""

import logging
import sys
import time
from collections.abc import Callable
from typing import ClassVar

from tqdm import tqdm

SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_REPORTS = 20, 1

log = logging.getLogger("metarepro")


def warn(message: str) -> None:
    """On the terminal too, where a job's log would otherwise keep it out of sight."""
    log.warning("%s", message)
    if log.handlers:
        print(f"metarepro: {message}", file=sys.stderr)


class Progress:
    # In a job, this is told the share that is done and the latest score.
    watcher: ClassVar[Callable[[float, str], None] | None] = None

    def __init__(self, label: str, total: int, unit: str = "step") -> None:
        self.label, self.total, self.unit = label, total, unit
        self.done = self.skipped = 0
        self.started = self.logged = self.reported = time.monotonic()
        self.score = ""
        hidden = True if Progress.watcher else None
        self.bar = tqdm(desc=label, total=total, unit=unit, disable=hidden, leave=False, mininterval=0.5)

    def skip(self, count: int) -> None:
        """Work that an earlier attempt did, which should not count towards the rate."""
        self.done += count
        self.skipped += count
        self.bar.update(count)

    def advance(self, count: int, status: Callable[[], str] = str) -> None:
        self.done += count
        if self.bar.update(count):
            self.bar.set_postfix_str(status(), refresh=False)
        now = time.monotonic()
        if Progress.watcher and now - self.reported >= SECONDS_BETWEEN_REPORTS:
            self.reported = now
            Progress.watcher(min(self.done / max(self.total, 1), 1), self.score or status())
        if self.done >= self.total or now - self.logged >= SECONDS_BETWEEN_LINES:
            self.logged = now
            elapsed = now - self.started
            meter = tqdm.format_meter(self.done, self.total, elapsed, ncols=0, unit=self.unit, initial=self.skipped)
            log.info("%s: %s %s", self.label, meter, status())
        if self.done >= self.total:
            self.bar.close()
