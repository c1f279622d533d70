"""Scores one seed on `tasks` episodes."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.lava.score_images import score_images

carry_out(snakemake, score_images)
