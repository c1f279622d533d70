"""Draws `size` tasks, as row numbers."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.tasml.draw_bank import draw_bank

carry_out(snakemake, draw_bank)
