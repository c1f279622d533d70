"""Writes results/<name>/models/<data set>-<method>-<shots>shot.safetensors for each of `labels`."""

from metarepro.jobs.runner import carry_out
from metarepro.saved.export import export

carry_out(snakemake, export)
