if workflow.is_main_process:
    plan.models.write_manifest()


# One job saves them all: starting a job takes longer than saving a model.
rule models:
    input:
        manifest=str(plan.models.manifest),
        runs=[str(run.record) for run in plan.models.runs()],
    output:
        [str(path) for path in plan.models.files],
    resources:
        mem_mb=lambda wildcards: min(3000, available_mb()),
    params:
        command=script_command("models"),
        job=lambda wildcards: str(plan.models.job_file()),
    shell:
        "{params.command:q} {params.job:q}"
