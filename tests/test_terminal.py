"""The progress that the terminal shows."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest
from checkouts import TINY_LAVA
from rich.console import Console

from metarepro import progress
from metarepro.commands.display import Display
from metarepro.commands.forecast import Step, forecast
from metarepro.jobs.job import Job
from metarepro.jobs.status import Status
from metarepro.locations import PRESETS
from metarepro.planning.plan import Plan
from metarepro.progress import Progress


def test_the_time_left_follows_each_rules_own_pace_and_the_jobs_that_run_at_once():
    steps = [Step("slow", started=0, ended=100), Step("slow"), Step("slow"), Step("slow")]
    steps += [Step("fast", started=at, ended=at + 10) for at in range(0, 100, 10)] + [Step("fast")]
    assert forecast(steps, 0, 100) == pytest.approx((200 / 510, 310 / 2))
    assert forecast([Step("slow", started=0)], 0, 5) == (0, None)


def test_a_running_job_shows_its_run_and_latest_score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = Plan({"name": "a", "lava": TINY_LAVA | {"datasets": ["sine"], "methods": ["maml", "lava"]}}, PRESETS)
    runs = [run for run in plan.work_for(["lava_sine"]) if run.stage == "meta_train"]
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(Progress, "watcher", lambda share, text: Status(1, share, text).write("job"))
    Progress("training", 4).advance(1, lambda: "loss [bold]0.5")
    display = Display({0: Step("meta_train", Job("job", runs, []), started=0), 1: Step("figure")})
    with (console := Console(width=100)).capture() as shown:
        console.print(display.drawn())
    assert "0 of 2 jobs" in shown.get() and "25% sine lava 5shot seeds0_1 (2 of 2)  loss [bold]0.5" in shown.get()


def test_on_a_terminal_what_a_job_prints_goes_above_the_display_and_the_streams_come_back():
    code = """if True:
        import os
        from metarepro.commands.display import Display, Step
        (display := Display({0: Step("figure")})).start()
        os.system("echo from a job >&2")
        display.stop()
        print("afterwards", os.isatty(1), os.isatty(2))"""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"TERM": "xterm"}, check=True, **streams)
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while chunk := terminal.read(4096):
            shown += chunk
    # The display's line is erased first.
    assert b"0 of 1 jobs" in shown and b"\x1b[2Kfrom a job\r\n" in shown and shown.endswith(b"afterwards True True\r\n")
