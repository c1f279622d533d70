"""Writes a table with its footnotes, for reading."""

from pathlib import Path

from metarepro.reporting.text_tables import write_text_tables

table, output = Path(snakemake.input.table), snakemake.output
write_text_tables(table, snakemake.params.title, Path(output.markdown), Path(output.latex))
