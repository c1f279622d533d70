localrules:
    models,


MODEL_FILES = [] if plan.config.reuse_stale else list(map(str, plan.models.files))

plan.models.write_manifest()


# One job saves them all: starting a job takes longer than saving a model.
rule models:
    input:
        manifest=str(plan.models.manifest),
        runs=model_inputs,
    output:
        MODEL_FILES,
    log:
        f"results/logs/{plan.config.name}/models.log",
    conda:
        "../envs/metarepro.yaml"
    resources:
        mem_mb=lambda wildcards: min(3000, available_mb()),
    params:
        command=script_command("models"),
        job=lambda wildcards: str(plan.models.job_file()),
    shell:
        "{params.command:q} {params.job:q} 2>&1 | tee {log:q}"
