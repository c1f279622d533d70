"""Summarises each of a target's cells: its mean, interval and paired gain."""

from pathlib import Path

from metarepro.reporting.summary import summarise_manifest

summarise_manifest(Path(snakemake.input.cells), Path(snakemake.output.table))
