"""Fits each baseline of training/baselines.py, then scores about `tasks` episodes."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.lava.score_baselines import score_baselines

carry_out(snakemake, score_baselines)
