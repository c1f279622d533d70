"""Does what `adapt` does, with the chosen candidate's `top_m`, `beta` and steps."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.tasml.adapt_chosen import adapt_chosen

carry_out(snakemake, adapt_chosen)
