localrules:
    table,
    text_table,
    figure,


wildcard_constraints:
    target=any_of(plan.cells),


rule table:
    input:
        manifest=lambda wildcards: str(plan.manifest(wildcards.target)),
        runs=lambda wildcards: plan.records(wildcards.target),
    output:
        f"{plan.folder}/tables/{{target}}.csv",
    params:
        command=script_command("table"),
        job=lambda wildcards: str(plan.table_job(wildcards.target)),
    shell:
        "{params.command:q} {params.job:q} {output:q}"


rule text_table:
    input:
        f"{plan.folder}/tables/{{target}}.csv",
    output:
        multiext(f"{plan.folder}/tables/{{target}}", ".md", ".tex"),
    params:
        command=script_command("text_table"),
    shell:
        "{params.command:q} {input:q} {output:q}"


rule figure:
    input:
        f"{plan.folder}/tables/{{target}}.csv",
    output:
        multiext(f"{plan.folder}/figures/{{target}}", ".pdf", ".png"),
    params:
        command=script_command("figure"),
    shell:
        "{params.command:q} {input:q} {output:q}"


def configured_files(target):
    if target not in plan.cells:
        raise WorkflowError(f"This config has no data set for {target}. docs/targets.md says what each target needs.")
    return target_files(target)


for short_name in TARGETS:

    rule:
        name:
            short_name
        input:
            lambda wildcards, target=short_name: configured_files(target),
