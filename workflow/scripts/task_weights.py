"""Solves for α with `kernel`, `parameter` and `penalty`. The kernels are in tasml/kernels.py."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.tasml.task_weights import task_weights

carry_out(snakemake, task_weights)
