"""Simulates `tasks` training tasks, and a tenth as many each for validation and test."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.data.simulate import simulate

carry_out(snakemake, simulate)
