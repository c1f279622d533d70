"""Runs the one training loop, as `meta_train` does, for `steps` steps."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.meta_train import meta_train

carry_out(snakemake, meta_train)
