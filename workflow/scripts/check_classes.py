"""Checks that each split has `ways` classes, each of `rows` examples."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.data.check_classes import check_classes

carry_out(snakemake, check_classes)
