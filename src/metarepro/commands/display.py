"""The workflow's progress: redrawn in place on a terminal, and a line now and then anywhere else."""

import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from metarepro.commands.forecast import Step, forecast

MOST_ROWS = 8
# Without a terminal, a line comes with this much more progress or after this many seconds.
SHARE_A_LINE, SECONDS_A_LINE = 0.05, 60
STDOUT, STDERR = 1, 2


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def doing(step: Step) -> str:
    if not step.job:
        return ""
    runs, status = step.job.runs, step.status
    place = f"({status.run + 1} of {len(runs)})" if len(runs) > 1 else ""
    return " ".join(filter(None, [*runs[status.run].label(), place]))


@contextmanager
def printed_above(console: Console) -> Iterator[None]:
    """Jobs inherit the terminal, and would write through what is drawn there."""
    reading, writing = os.pipe()
    saved = {stream: os.dup(stream) for stream in (STDOUT, STDERR) if os.isatty(stream)}

    def relay() -> None:
        with os.fdopen(reading, errors="replace") as lines:
            for line in lines:
                console.print(Text.from_ansi(line.rstrip("\n")), soft_wrap=True)

    (thread := threading.Thread(target=relay, daemon=True)).start()
    for stream in saved:
        os.dup2(writing, stream)
    os.close(writing)
    try:
        yield
    finally:
        sys.stdout.flush()
        for stream, original in saved.items():
            os.dup2(original, stream)
            os.close(original)
        # A process that a job left behind may hold the pipe open.
        thread.join(1)


class Display:
    def __init__(self, steps: Mapping[int, Step]) -> None:
        self.steps, self.began, self.share = list(steps.values()), time.monotonic(), 0.0
        self.stopped, self.held = threading.Event(), ExitStack()

    def refreshed(self) -> tuple[str, list[Step]]:
        """The overall progress in words, and the steps that are running."""
        running, now = [step for step in self.steps if step.is_running], time.monotonic()
        for step in running:
            step.read()
        share, left = forecast(self.steps, self.began, now)
        self.share = max(self.share, min(share, 0.99))
        finished = sum(step.ended is not None for step in self.steps)
        words = f"{self.share:.0%}, {finished} of {len(self.steps)} jobs in {duration(now - self.began)}"
        return words + ("" if left is None else f", about {duration(left)} left"), running

    def drawn(self) -> Group:
        words, running = self.refreshed()
        overall, rows = Table.grid(padding=(0, 1)), Table.grid(padding=(0, 2))
        overall.add_row(ProgressBar(1, self.share, width=20), Text(words, "bold"))
        for step in running[:MOST_ROWS]:
            share = f"{step.status.share:4.0%}" if step.status.share else "    "
            line = Text.assemble((f"{step.rule:<14} ", "cyan"), f"{share} {doing(step)}  ", (step.status.text, "green"))
            line.no_wrap, line.overflow = True, "ellipsis"
            rows.add_row(line)
        if more := running[MOST_ROWS:]:
            rows.add_row(f"and {len(more)} more")
        return Group(overall, rows)

    def write_lines(self) -> None:
        shown, at = 0.0, self.began
        while not self.stopped.wait(5):
            words, running = self.refreshed()
            if self.share >= shown + SHARE_A_LINE or time.monotonic() >= at + SECONDS_A_LINE:
                shown, at = self.share, time.monotonic()
                training = [f"{doing(step)}: {step.status.text}" for step in running if step.status.text]
                print(" | ".join([words, *training[:2]]), file=sys.stderr)

    def start(self) -> None:
        if not (os.isatty(STDERR) and Console(stderr=True).is_interactive):
            threading.Thread(target=self.write_lines, daemon=True).start()
            return
        # rich measures the window on the standard streams, of which the input stays the terminal's.
        console = Console(file=self.held.enter_context(os.fdopen(os.dup(STDERR), "w", errors="replace")))
        own_streams = {"redirect_stdout": False, "redirect_stderr": False}
        live = Live(console=console, get_renderable=self.drawn, refresh_per_second=2, transient=True, **own_streams)  # type: ignore[arg-type]
        self.held.enter_context(live).refresh()
        self.held.enter_context(printed_above(console))

    def stop(self) -> None:
        self.stopped.set()
        self.held.close()
