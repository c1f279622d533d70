localrules:
    table,
    text_table,
    figure,
    html_report,


wildcard_constraints:
    target=any_of(plan.cells),


rule table:
    input:
        manifest=lambda wildcards: str(plan.manifest(wildcards.target)),
        runs=lambda wildcards: plan.records(wildcards.target),
    output:
        reported(f"{plan.folder}/tables/{{target}}.csv", "table"),
    log:
        f"results/logs/{plan.config.name}/table-{{target}}.log",
    conda:
        "../envs/metarepro.yaml"
    params:
        command=script_command("table"),
        job=lambda wildcards: str(plan.table_job(wildcards.target)),
        caption=target_caption,
    shell:
        "{params.command:q} {params.job:q} {output:q} 2>&1 | tee {log:q}"


rule text_table:
    input:
        f"{plan.folder}/tables/{{target}}.csv",
    output:
        multiext(f"{plan.folder}/tables/{{target}}", ".md", ".tex"),
    log:
        f"results/logs/{plan.config.name}/text_table-{{target}}.log",
    conda:
        "../envs/metarepro.yaml"
    params:
        command=script_command("text_table"),
    shell:
        "{params.command:q} {input:q} {output:q} 2>&1 | tee {log:q}"


rule figure:
    input:
        f"{plan.folder}/tables/{{target}}.csv",
    output:
        f"{plan.folder}/figures/{{target}}.pdf",
        reported(f"{plan.folder}/figures/{{target}}.png", "figure"),
    log:
        f"results/logs/{plan.config.name}/figure-{{target}}.log",
    conda:
        "../envs/metarepro.yaml"
    params:
        command=script_command("figure"),
        caption=target_caption,
    shell:
        "{params.command:q} {input:q} {output:q} 2>&1 | tee {log:q}"


rule html_report:
    input:
        manifest=str(REPORT_MANIFEST),
        results=TARGET_FILES,
    output:
        report(f"{plan.folder}/report.html", caption="../report/caption.rst", category="Summary"),
    log:
        f"results/logs/{plan.config.name}/report.log",
    conda:
        "../envs/metarepro.yaml"
    params:
        command=script_command("html_report"),
        caption="The winners on your data and the papers' claims, then every figure and table.",
    shell:
        "{params.command:q} {input.manifest:q} {output:q} 2>&1 | tee {log:q}"


for short_name in TARGETS:

    rule:
        name:
            short_name
        input:
            lambda wildcards, target=short_name: configured_files(target),
