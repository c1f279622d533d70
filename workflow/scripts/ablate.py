"""Summarises each cell of an ablation, with a column for each varied setting. A sweep's also has validation scores."""

from pathlib import Path

from metarepro.reporting.summary import summarise_manifest

summarise_manifest(Path(snakemake.input.cells), Path(snakemake.output.table))
