"""Writes the support, the truth and the prediction for `examples` tasks."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.lava.fits import fits

carry_out(snakemake, fits)
