"""Compares the trials' mean scores at every step."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.tasml.choose import choose

carry_out(snakemake, choose)
