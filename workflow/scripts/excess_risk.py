"""Computes the excess risk in closed form, for a bank of each of `sizes`."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.tasml.excess_risk import excess_risk

carry_out(snakemake, excess_risk)
