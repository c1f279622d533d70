"""For each target, keeps its `top_m` tasks and minimises the `beta`-weighted objective of tasml/objective.py."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.tasml.adapt import adapt

carry_out(snakemake, adapt)
