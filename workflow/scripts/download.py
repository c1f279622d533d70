"""Fetches each file or FTP folder, with retries, and checks it."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.data.download import download

carry_out(snakemake, download)
