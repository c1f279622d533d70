"""Calls the baseline's function in training/baselines/, and saves its parameters as those of a trained learner."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.lava.fit_baseline import fit_baseline

carry_out(snakemake, fit_baseline)
