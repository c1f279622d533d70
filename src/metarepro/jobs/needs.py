"""What a job asks Snakemake, and so a scheduler, for."""

import math
from typing import Any

from metarepro.config.schema import Config
from metarepro.jobs.job import Job

# A node enforces memory, and there CUDA and the compiler need their share too.
MORE_MB_ON_A_CPU, MORE_MB_ON_A_GPU = 1500, 6000
# For a slower machine.
TIME_MARGIN = 4


def minutes_to_ask(seconds: float, attempt: int, max_hours: float) -> int:
    """A job that still runs out resumes from its checkpoint, with twice the time."""
    return math.ceil(min((15 + TIME_MARGIN * seconds / 60) * 2 ** (attempt - 1), 60 * max_hours))


def needs(job: Job, attempt: int, config: Config, local_cores: int | None, most_mb: float) -> dict[str, Any]:
    """Threads and resources. `local_cores` is None on a cluster."""
    cluster, gpu = config.cluster, job.runs[0].uses_gpu() and job.cards != "any"
    memory, threads = max(run.memory_mb() for run in job.runs), max(run.threads() for run in job.runs)
    if local_cores is None:
        memory = (memory + (MORE_MB_ON_A_GPU if gpu else MORE_MB_ON_A_CPU)) * (attempt + 1) // 2
    elif job.rule == "time_steps":
        # To keep other jobs off the machine.
        threads = local_cores
    gres = cluster.gres if gpu and local_cores is None else None
    return {
        "threads": threads,
        # Other needs than the task weights' are estimates, which should not keep a job from running.
        "mem_mb": min(memory, most_mb),
        "runtime": minutes_to_ask(sum(run.seconds(gpu) for run in job.runs), attempt, cluster.max_hours),
        # The plugin would ask for `gpu` as well as for `gres`.
        "gpu": int(gpu and not gres),
        "gres": gres,
        "slurm_account": cluster.account,
        "slurm_partition": (gpu and cluster.gpu_partition) or cluster.partition,
        # A feature of the GPU nodes would leave the other jobs with no node at all.
        "constraint": cluster.constraint if gpu or config.device == "cpu" else None,
        "qos": cluster.qos,
        "slurm_extra": cluster.extra,
    }
