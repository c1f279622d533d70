"""A progress bar in a terminal, and progress lines in the job's log."""

import logging
import time

from tqdm import tqdm

SECONDS_BETWEEN_LINES = 20

log = logging.getLogger("metarepro")


class Progress:
    def __init__(self, label: str, total: int, unit: str = "step") -> None:
        self.label, self.total, self.unit, self.done = label, total, unit, 0
        self.started = self.logged = time.monotonic()
        self.bar = tqdm(desc=label, total=total, unit=unit, disable=None, leave=False, mininterval=0.5)

    def advance(self, count: int, status: str = "") -> None:
        self.done += count
        self.bar.set_postfix_str(status, refresh=False)
        self.bar.update(count)
        now = time.monotonic()
        if self.done >= self.total or now - self.logged >= SECONDS_BETWEEN_LINES:
            self.logged = now
            meter = tqdm.format_meter(self.done, self.total, now - self.started, ncols=0, unit=self.unit)
            log.info("%s: %s %s", self.label, meter, status)
        if self.done >= self.total:
            self.bar.close()
