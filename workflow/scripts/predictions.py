"""Gathers the predictions of each fold, under the user's own task names and row numbers."""

from pathlib import Path

from metarepro.reporting.predictions import write_predictions

write_predictions(Path(snakemake.input.cells), Path(snakemake.output.predictions), Path(snakemake.output.episodes))
