"""Fetches the settings and safetensors weights of `repository` at `commit`."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.features.download_backbone import download_backbone

carry_out(snakemake, download_backbone)
