"""Submitting, watching and cancelling jobs on PBS, SGE, LSF or Slurm, for the generic profile.

Run as `python -m metarepro.cluster.schedulers submit JOBSCRIPT | status ID | cancel ID...`.
"""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

LOGS = Path("results/logs/cluster")


class Request(NamedTuple):
    name: str
    threads: int
    memory_mb: int
    minutes: int
    gpus: int
    account: str | None
    queue: str | None
    log: str


def optional(flag: str, value: object) -> list[str]:
    return [flag, str(value)] if value else []


def clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def pbs(job: Request) -> list[str]:
    chunk = f"select=1:ncpus={job.threads}:mem={job.memory_mb}mb" + (f":ngpus={job.gpus}" if job.gpus else "")
    needs = ["-l", chunk, "-l", f"walltime={clock(job.minutes)}:00"]
    where = [*optional("-A", job.account), *optional("-q", job.queue)]
    return ["qsub", "-V", "-N", job.name, "-j", "oe", "-o", job.log, *needs, *where]


def sge(job: Request) -> list[str]:
    # Memory is asked for by slot. Not h_vmem: CUDA reserves far more address space than it uses.
    limits = f"h_rt={clock(job.minutes)}:00,mem_free={-(-job.memory_mb // job.threads)}M"
    needs = ["-l", limits + (f",gpu={job.gpus}" if job.gpus else "")]
    slots = ["-pe", "smp", str(job.threads)] if job.threads > 1 else []
    where = [*optional("-P", job.account), *optional("-q", job.queue)]
    return ["qsub", "-terse", "-V", "-S", "/bin/sh", "-N", job.name, "-j", "y", "-o", job.log, *needs, *slots, *where]


def lsf(job: Request) -> list[str]:
    needs = ["-n", str(job.threads), "-W", clock(job.minutes), "-R", f"span[hosts=1] rusage[mem={job.memory_mb}MB]"]
    gpus = optional("-gpu", job.gpus and f"num={job.gpus}")
    return [
        "bsub",
        "-J",
        job.name,
        "-o",
        job.log,
        *needs,
        *gpus,
        *optional("-P", job.account),
        *optional("-q", job.queue),
    ]


def slurm(job: Request) -> list[str]:
    needs = ["-c", str(job.threads), f"--mem={job.memory_mb}", "-t", str(job.minutes), *optional("--gpus", job.gpus)]
    where = [*optional("-A", job.account), *optional("-p", job.queue)]
    return ["sbatch", "--parsable", "-J", job.name, "-o", job.log, *needs, *where]


class Scheduler(NamedTuple):
    submit: Callable[[Request], list[str]]
    # Lists the unfinished jobs, one a line, with the number first.
    queue: list[str]
    cancel: str


# By a program that only this scheduler has. Slurm precedes PBS, since it may ship a qsub of its own.
SCHEDULERS = {
    "bsub": Scheduler(lsf, ["bjobs", "-w"], "bkill"),
    "qconf": Scheduler(sge, ["qstat"], "qdel"),
    "sbatch": Scheduler(slurm, ["squeue", "--me", "--noheader", "--format=%i"], "scancel"),
    "qsub": Scheduler(pbs, ["qstat"], "qdel"),
}


def installed() -> Scheduler:
    for program, scheduler in SCHEDULERS.items():
        if shutil.which(program):
            return scheduler
    sys.exit("The generic profile needs PBS, SGE, LSF or Slurm, and none of qsub, bsub and sbatch is on the PATH.")


def submit(script: str) -> str:
    (line,) = re.findall(r"^# properties = (.*)$", Path(script).read_text(encoding="utf-8"), re.MULTILINE)
    job = json.loads(line)
    needs, log = job["resources"], LOGS.resolve() / f"{job['rule']}-{job['wildcards']['job']}.log"
    log.parent.mkdir(parents=True, exist_ok=True)
    sizes = job["threads"], needs["mem_mb"], needs["runtime"], needs.get("gpu") or 0
    request = Request(job["rule"], *sizes, needs.get("slurm_account"), needs.get("slurm_partition"), str(log))
    # All four read a script from standard input.
    with Path(script).open("rb") as content:
        reply = subprocess.check_output(installed().submit(request), stdin=content, text=True)
    return str(re.findall(r"^(?:Job <)?(\d+)", reply, re.MULTILINE)[-1])


def status(number: str) -> str:
    """A job that has left the queue counts as a success. Snakemake then looks for its output, and retries if
    there is none, which needs no accounting database and also catches jobs that the scheduler killed.
    """
    queue = subprocess.run(installed().queue, capture_output=True, text=True)
    is_unreachable = queue.returncode != 0 and "No unfinished job" not in queue.stderr
    return "running" if is_unreachable or re.search(rf"^\s*{number}\b", queue.stdout, re.MULTILINE) else "success"


def cancel(*numbers: str) -> str:
    return subprocess.check_output([installed().cancel, *numbers], text=True)


if __name__ == "__main__":
    actions: dict[str, Callable[..., str]] = {"submit": submit, "status": status, "cancel": cancel}
    print(actions[sys.argv[1]](*sys.argv[2:]))
