"""Writes the report, and prints where it is."""

from pathlib import Path

from metarepro.reporting.report import write_report

write_report(Path(snakemake.input.contents), Path(snakemake.output.page))
