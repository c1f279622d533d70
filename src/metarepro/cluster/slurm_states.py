"""Mending the states that Snakemake's Slurm plugin acts on.

By itself it waits for ever for a job that was pre-empted or lost its node and was not requeued, that someone cancelled,
or that can never start. And it forgets all jobs when the accounting database does not answer.
"""

import subprocess
from collections.abc import Callable, Mapping
from functools import cache

from metarepro.cluster.schedulers import ENDED, RUNNING, SLURM


@cache
def warn_once(warn: Callable[[str], None], number: str, reason: str) -> None:
    warn(f"Slurm job {number} will not finish: {reason}.")


def mended(accounted: Mapping[str, str], job_name: str, warn: Callable[[str], None]) -> dict[str, str]:
    """The controller's word counts. The accounts lag behind it, but also have the jobs that it has forgotten."""
    # The accounts say "CANCELLED by 1000".
    states = {number: state.partition(" ")[0] for number, state in accounted.items()}
    try:
        queue = SLURM.queue(f"--name={job_name}")
    except subprocess.SubprocessError:
        return states
    for number, words in ({number: [number, state] for number, state in states.items()} | queue).items():
        state = SLURM.state(number, words)
        states[number] = {RUNNING: "RUNNING", ENDED: "COMPLETED"}.get(state, "FAILED")
        if states[number] == "FAILED":
            warn_once(warn, number, state)
            if words[1] == "PENDING":
                SLURM.cancel(number)
    return states
