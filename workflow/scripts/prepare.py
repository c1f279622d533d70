"""Calls the `prepare` of the data set in data/builtin/, or of its kind in data/kinds/."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.data.prepare import prepare

carry_out(snakemake, prepare)
