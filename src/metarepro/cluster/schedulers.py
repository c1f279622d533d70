"""What PBS, SGE, LSF and Slurm are told on submission, and what their queues say of a job."""

import getpass
import re
import shlex
import shutil
import subprocess
from collections.abc import Callable
from typing import NamedTuple

from metarepro.errors import InputError

# A job's state is one of these, or else the reason why it will never finish.
RUNNING, ENDED = "running", "ended"
SECONDS_TO_ANSWER = 60


class Request(NamedTuple):
    """`gres` takes the place of the usual request for `gpus`. It and `constraint` are in the scheduler's own words."""

    name: str
    log: str
    threads: int
    memory_mb: int
    minutes: int
    gpus: int
    account: str | None
    queue: str | None
    gres: str | None
    constraint: str | None
    qos: str | None

    def gpu_request(self, usual: str) -> str:
        return self.gres or (f"{usual}={self.gpus}" if self.gpus else "")


def optional(flag: str, value: object) -> list[str]:
    return [flag, str(value)] if value else []


def joined(separator: str, *parts: str | None) -> str:
    return separator.join(filter(None, parts))


def clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def pbs(job: Request) -> list[str]:
    chunk = joined(":", f"select=1:ncpus={job.threads}:mem={job.memory_mb}mb", job.gpu_request("ngpus"), job.constraint)
    needs = ["-l", chunk, "-l", f"walltime={clock(job.minutes)}:00"]
    where = [*optional("-A", job.account), *optional("-q", job.queue)]
    return ["qsub", "-V", "-N", job.name, "-j", "oe", "-o", job.log, *needs, *where]


def sge(job: Request) -> list[str]:
    # Memory is asked for by slot. Not h_vmem: CUDA reserves far more address space than it uses.
    limits = f"h_rt={clock(job.minutes)}:00,mem_free={-(-job.memory_mb // job.threads)}M"
    needs = ["-l", joined(",", limits, job.gpu_request("gpu"), job.constraint)]
    slots = ["-pe", "smp", str(job.threads)] if job.threads > 1 else []
    where = [*optional("-P", job.account), *optional("-q", job.queue)]
    return ["qsub", "-terse", "-V", "-S", "/bin/sh", "-N", job.name, "-j", "y", "-o", job.log, *needs, *slots, *where]


def lsf(job: Request) -> list[str]:
    host = joined(" ", job.constraint and f"select[{job.constraint}]", f"span[hosts=1] rusage[mem={job.memory_mb}MB]")
    needs = ["-n", str(job.threads), "-W", clock(job.minutes), "-R", host, *optional("-gpu", job.gpu_request("num"))]
    where = [*optional("-P", job.account), *optional("-q", job.queue)]
    return ["bsub", "-J", job.name, "-o", job.log, *needs, *where]


def slurm(job: Request) -> list[str]:
    gpus = optional("--gres", job.gres) or optional("--gpus", job.gpus)
    needs = ["-c", str(job.threads), f"--mem={job.memory_mb}", "-t", str(job.minutes), *gpus]
    where = {"-A": job.account, "-p": job.queue, "-C": job.constraint, "--qos": job.qos}
    flags = [word for flag, value in where.items() for word in optional(flag, value)]
    return ["sbatch", "--parsable", "-J", job.name, "-o", job.log, *needs, *flags]


def answer(*command: str) -> str:
    """Raises a SubprocessError if the scheduler cannot be reached."""
    reply = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=SECONDS_TO_ANSWER)
    # LSF takes an empty queue for an error.
    if "No unfinished job" not in reply.stderr:
        reply.check_returncode()
    return reply.stdout


def details(pattern: str, *command: str) -> str:
    found = re.search(pattern, answer(*command))
    return found[1] if found else ""


def pbs_state(number: str, words: list[str]) -> str:
    state = words[-2]
    # The server holds a job that has failed to start too often. A user's or an operator's hold will be lifted.
    if state == "H" and not details(r"Hold_Types = ([uon]+)\b", "qstat", "-f", number):
        return joined(": ", "PBS holds it", details(r"comment = (.*)", "qstat", "-f", number))
    return ENDED if state in ("C", "F") else RUNNING


def sge_state(number: str, words: list[str]) -> str:
    if "E" in (state := words[4]):
        return joined(": ", f"it is in state {state}", details(r"error reason[^:]*: +(.*)", "qstat", "-j", number))
    return RUNNING


def lsf_state(number: str, words: list[str]) -> str:
    return {"DONE": ENDED, "EXIT": ENDED, "ZOMBI": "LSF has lost its host"}.get(words[2], RUNNING)


# Slurm's controller makes a job pending in the moment in which it requeues it, so there these are final.
SLURM_FAILURES = ("BOOT_FAIL", "CANCELLED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT")


def slurm_state(number: str, words: list[str]) -> str:
    state, partitions, reason = words[1], "".join(words[2:3]), " ".join(words[3:])
    if state in SLURM_FAILURES:
        return f"its state is {state}"
    if state == "PENDING" and reason.endswith("requeued held"):
        return f"Slurm holds it: {reason}"
    # With several partitions, the reason may hold for only one.
    if state == "PENDING" and "," not in partitions and re.search("PartitionTimeLimit|MaxWallDurationPerJob", reason):
        return f"it asks for more time than is allowed ({reason}). Lower `cluster.max_hours`"
    return ENDED if state == "COMPLETED" else RUNNING


class Scheduler(NamedTuple):
    submit: Callable[[Request], list[str]]
    # Lists the user's jobs, one a line, with the number first.
    lister: str
    # From a job's number and the words of its line.
    state: Callable[[str, list[str]], str]
    canceller: str

    def queue(self, *filters: str) -> dict[str, list[str]]:
        reply = answer(*(word.format(user=getpass.getuser()) for word in shlex.split(self.lister)), *filters)
        return {number: line.split() for line, number in re.findall(r"^ *((\d+)\S* +\S.*)", reply, re.MULTILINE)}

    def cancel(self, *numbers: str) -> None:
        """It is no error if they have ended."""
        subprocess.run([self.canceller, *numbers], capture_output=True)


SLURM = Scheduler(slurm, "squeue --me --all --states=all --noheader --format='%i %T %P %r'", slurm_state, "scancel")
# By the first of these programs that is there. Slurm ships a bsub and a qsub of its own, and SGE has a qsub too.
SCHEDULERS = {
    "sbatch": SLURM,
    "bsub": Scheduler(lsf, "bjobs -w", lsf_state, "bkill"),
    "qconf": Scheduler(sge, "qstat -u {user}", sge_state, "qdel"),
    "qsub": Scheduler(pbs, "qstat -u {user}", pbs_state, "qdel"),
}


def installed() -> Scheduler:
    for program, scheduler in SCHEDULERS.items():
        if shutil.which(program):
            return scheduler
    raise InputError("The generic profile needs PBS, SGE, LSF or Slurm, and no qsub, bsub or sbatch is on the PATH.")
