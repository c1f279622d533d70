"""A progress bar in a terminal, and progress lines in the job's log."""

import logging
import sys
import time
from collections.abc import Callable

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 20

log = logging.getLogger("metarepro")


def warn(message: str) -> None:
    """On the terminal too, where a job's log would otherwise keep it out of sight."""
    log.warning("%s", message)
    if log.handlers:
        print(f"metarepro: {message}", file=sys.stderr)


class Progress:
    def __init__(self, label: str, total: int, unit: str = "step") -> None:
        self.label, self.total, self.unit = label, total, unit
        self.done = self.skipped = 0
        self.started = self.logged = time.monotonic()
        self.bar = tqdm(desc=label, total=total, unit=unit, disable=None, leave=False, mininterval=0.5)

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
        if self.done >= self.total or now - self.logged >= SECONDS_BETWEEN_LINES:
            self.logged = now
            elapsed = now - self.started
            meter = tqdm.format_meter(self.done, self.total, elapsed, ncols=0, unit=self.unit, initial=self.skipped)
            log.info("%s: %s %s", self.label, meter, status())
        if self.done >= self.total:
            self.bar.close()
