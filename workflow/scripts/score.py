"""Scores every seed on the same `tasks` tasks."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.lava.score import score

carry_out(snakemake, score)
