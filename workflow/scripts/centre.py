"""Writes a centred copy of a store, at unit length again."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.features.centre import centre

carry_out(snakemake, centre)
