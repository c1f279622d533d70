# What a user takes away: the model files and the report.


localrules:
    save_models,
    model,
    models,
    report_page,


rule save_models:
    """Write each method's model file, from the setting and seed that were best on validation tasks."""
    input:
        data=made_by(*EMBEDDINGS, *TASKS, "download_backbone"),
        trained=made_by("pretrain", "fit_metric", "meta_train", "fit_baseline"),
        choice=made_by("choose"),
    output:
        "results/jobs/save_models/{job}.txt",
    log:
        "results/logs/save_models/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        labels=setting("labels"),  # data set, method and shots
    script:
        "../scripts/save_models.py"


rule model:
    """One model file, asked for by its path."""
    input:
        listed=outputs.manifest(MODELS),
        saved=job_of_model,
    output:
        touch(update(f"{RESULTS}/models/{{model}}.safetensors")),
    wildcard_constraints:
        model=any_of(model.name for model in plan.unsaved),


rule models:
    """Every model file."""
    input:
        listed=outputs.manifest(MODELS),
        saved=saved_models,
    output:
        touch(RESULTS / ".manifests/models.done"),


rule report_page:
    """One page with the answer, the winners on your data, the papers' claims, and every figure and table."""
    input:
        contents=outputs.manifest(REPORT),
        code=outputs.manifest(PAGE),
        results=[file for target in plan.cells for file in files_of(target)],
    output:
        page=report(f"{RESULTS}/report.html", caption="../report/caption.rst", category="Summary"),
        answer=RESULTS / ANSWER,
    log:
        f"results/logs/report_page/{plan.config.name}.log",
    conda:
        "../envs/metarepro.yaml"
    params:
        caption="The winners on your data and the papers' claims, then every figure and table.",
    script:
        "../scripts/report_page.py"
