"""Adapts to `resamples` supports of each of `tasks` tasks."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.lava.variance import variance

carry_out(snakemake, variance)
