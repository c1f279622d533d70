"""Chooses among the candidates, then scores about `tasks` episodes."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.lava.score_table import score_table

carry_out(snakemake, score_table)
