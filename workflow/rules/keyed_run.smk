# Every costly rule is this one, for its own stages.
rule keyed_run:
    input:
        upstream,
    output:
        "results/runs/{run}/run.json",
    log:
        "results/logs/{run}.log",
    wildcard_constraints:
        run=pending(),
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        mem_mb=need("mem_mb"),
        runtime=need("runtime"),
        gpu=need("gpu"),
        slurm_account=need("slurm_account"),
        slurm_partition=need("slurm_partition"),
    params:
        command=script_command("run"),
        job=job_file,
        gpus=gpus,
    shell:
        "exec {params.command:q} {params.job:q} {log:q} {params.gpus:q}"
