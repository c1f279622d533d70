# Snakemake starts again on a cluster node, to run one job. All was settled on submission, so it plans nothing:
# a job starts fast, reads no data, and does not mind if the config has been edited since.


def gpus(wildcards):
    return "scheduler"


def pending(*stages):
    return ".+"


def upstream(wildcards):
    return []


def job_file(wildcards):
    return str(job_path(wildcards))


def need(resource):
    return lambda wildcards: json.loads(job_path(wildcards).read_bytes())["needs"][resource]
