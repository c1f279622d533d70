"""The generic profile's commands: `python -m metarepro.cluster.generic submit JOBSCRIPT | status ID | cancel ID...`."""

import json
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from metarepro.cluster.schedulers import ENDED, RUNNING, SLURM, Request, installed
from metarepro.errors import InputError
from metarepro.store.files import read_json, write_if_changed

LOGS = Path("results/logs/cluster")
# Snakemake asks about each job in a process of its own, so they share the queue's listing through a file.
LISTING, LAST_SUBMISSION = Path(".snakemake/queue/listing.json"), Path(".snakemake/queue/submission.json")
SECONDS_A_LISTING_LASTS = 5


def submit(script: str) -> str:
    (line,) = re.findall(r"^# properties = (.*)$", Path(script).read_text(encoding="utf-8"), re.MULTILINE)
    job, scheduler = json.loads(line), installed()
    needs, log = job["resources"], LOGS.resolve() / f"{job['rule']}-{job['wildcards']['job']}.log"
    if needs.get("qos") and scheduler is not SLURM:
        raise InputError("Only Slurm has a `cluster.qos`. Give your scheduler's own option under `cluster.extra`.")
    log.parent.mkdir(parents=True, exist_ok=True)
    sizes = job["threads"], needs["mem_mb"], needs["runtime"], needs.get("gpu") or 0
    where = map(needs.get, ("slurm_account", "slurm_partition", "gres", "constraint", "qos"))
    command = scheduler.submit(Request(job["rule"], str(log), *sizes, *where))
    # All four read a script from standard input.
    with Path(script).open("rb") as content:
        reply = subprocess.check_output(command + shlex.split(needs.get("slurm_extra") or ""), stdin=content, text=True)
    write_if_changed(LAST_SUBMISSION, json.dumps({"time": time.time()}))
    return str(re.findall(r"^(?:Job <)?(\d+)", reply, re.MULTILINE)[-1])


def queue() -> dict[str, list[str]] | None:
    """As it was moments ago, and after the last submission. None if the scheduler could not be reached."""
    listing, now = read_json(LISTING), time.time()
    is_recent = 0 <= now - listing.get("ended", 0) < SECONDS_A_LISTING_LASTS
    if not (is_recent and listing["began"] > read_json(LAST_SUBMISSION).get("time", 0)):
        try:
            jobs = installed().queue()
        except subprocess.SubprocessError:
            jobs = None
        listing = {"began": now, "ended": time.time(), "jobs": jobs}
        write_if_changed(LISTING, json.dumps(listing))
    return listing["jobs"]


def status(number: str) -> str:
    """A job that has left the queue counts as a success. Snakemake then looks for its output, and retries if
    there is none, which needs no accounting database and also catches jobs that the scheduler killed.
    """
    if (jobs := queue()) is None:
        return "running"
    try:
        state = installed().state(number, jobs[number]) if number in jobs else ENDED
    except subprocess.SubprocessError:
        return "running"
    if state in (RUNNING, ENDED):
        return "running" if state == RUNNING else "success"
    print(f"metarepro: job {number} will not finish: {state}.", file=sys.stderr)
    cancel(number)
    return "failed"


def cancel(*numbers: str) -> str:
    installed().cancel(*numbers)
    return ""


if __name__ == "__main__":
    actions: dict[str, Callable[..., str]] = {"submit": submit, "status": status, "cancel": cancel}
    try:
        print(actions[sys.argv[1]](*sys.argv[2:]))
    except InputError as error:
        sys.exit(f"metarepro: {error}")
