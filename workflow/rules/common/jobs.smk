# What the rules that make runs are written with. `job_of`, `inputs_of` and `needs_of` come from planning.smk or, on a
# cluster node, from on_node.smk.
import gc
import os
import sys

from metarepro.jobs.runner import JOB_ENVIRONMENT

# The generic profile's commands need this Python, and the PATH may lead to another.
os.environ.update({**JOB_ENVIRONMENT, **os.environ, "METAREPRO_PYTHON": sys.executable})
# Spares each start of Snakemake, two for a job on Slurm, a search of its own imports for garbage.
gc.freeze()

# The rules whose runs hold classes to draw episodes from, and those that hold regression tasks.
EMBEDDINGS = ("prepare", "train_backbone", "hub_features", "centre")
TASKS = ("prepare", "simulate")


def made_by(*rules):
    """What a job's runs read from these rules."""
    return lambda wildcards: inputs_of(job_of(wildcards), rules)


def setting(name):
    """The values that a job's runs take from the config for a field of their class in src/metarepro/runs/."""
    return lambda wildcards: job_of(wildcards).values(name)


def need(resource):
    return lambda wildcards, attempt: needs_of(job_of(wildcards), attempt)[resource]


RESOURCES = {name: need(name) for name in ("mem_mb", "runtime", "gpu", "slurm_account", "slurm_partition")}
