"""Times ten rounds of each contender's steps."""

from metarepro.jobs.runner import carry_out
from metarepro.stages.lava.time_steps import time_steps

carry_out(snakemake, time_steps)
