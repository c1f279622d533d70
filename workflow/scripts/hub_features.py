"""Writes the model's pooled output for each image."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.features.hub_features import hub_features

carry_out(snakemake, hub_features)
