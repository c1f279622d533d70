"""Scores each size of `support`, with and without noise of this `deviation`."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.lava.label_noise import label_noise

carry_out(snakemake, label_noise)
