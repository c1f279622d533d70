"""Writes the report, and its opening sentences for the terminal."""

from pathlib import Path

from metarepro.reporting.report import write_report

write_report(Path(snakemake.input.contents), Path(snakemake.output.page), Path(snakemake.output.answer))
