"""Draws a table with `drawing`, a function of reporting/figures.py."""

from pathlib import Path

from metarepro.reporting.figures import draw

draw(Path(snakemake.input.table), snakemake.params.title, snakemake.params.drawing, map(Path, snakemake.output))
