"""Trains `learner` for `steps` steps, with up to five seeds stacked. Each learner is a file in learners/."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.meta_train import meta_train

carry_out(snakemake, meta_train)
