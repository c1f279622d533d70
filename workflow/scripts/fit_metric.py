"""Writes PLDA's metric, as the parameters that its learner starts from."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.tasml.fit_metric import fit_metric

carry_out(snakemake, fit_metric)
