"""Trains the backbone for `epochs`, then writes the embeddings."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.features.train_backbone import train_backbone

carry_out(snakemake, train_backbone)
