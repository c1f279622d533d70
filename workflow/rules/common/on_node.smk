# Snakemake starts again on a cluster node, to run one job. All was settled on submission, so it plans nothing:
# a job starts fast, reads no data, and does not mind if the config has been edited since.
from metarepro.jobs.job import read_job


def job_of(wildcards):
    return read_job(wildcards.job)


def inputs_of(job, rules):
    return []


def needs_of(job, attempt):
    return job.needs
