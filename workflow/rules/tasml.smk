# TASML adaptation. For each target task: weigh a bank of training tasks, then fine-tune on the M heaviest.


localrules:
    choose,


rule draw_bank:
    """Draw the bank of N training tasks."""
    input:
        data=made_by(*EMBEDDINGS, *TASKS),
    output:
        "results/jobs/draw_bank/{job}.txt",
    log:
        "results/logs/draw_bank/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        size=setting("size"),  # N: tasml.bank
    script:
        "../scripts/draw_bank.py"


rule task_weights:
    """Weigh the bank's tasks for each target: α = (K + λI)⁻¹ v."""
    input:
        data=made_by(*EMBEDDINGS, *TASKS),
        bank=made_by("draw_bank"),
    output:
        "results/jobs/task_weights/{job}.txt",
    log:
        "results/logs/task_weights/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        kernel=setting("kernel"),  # tasml.kernel.name; none with tasml.nearest
        parameter=setting("parameter"),  # γ, σ or c: tasml.kernel.parameter
        penalty=setting("penalty"),  # λ: tasml.kernel_penalty
    script:
        "../scripts/task_weights.py"


rule adapt:
    """Fine-tune the pretrained learner for each target on its M heaviest tasks, and score it on the way."""
    input:
        data=made_by(*EMBEDDINGS, *TASKS),
        pretrained=made_by("pretrain", "fit_metric", "meta_train"),
        bank=made_by("draw_bank"),
        weights=made_by("task_weights"),
    output:
        "results/jobs/adapt/{job}.txt",
    log:
        "results/logs/adapt/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        top_m=setting("top_m"),  # M: tasml.top_m
        beta=setting("beta"),  # β₁, β₂: tasml.beta
        steps=setting("steps"),  # tasml.steps
        rate=setting("rate"),  # tasml.rate
    script:
        "../scripts/adapt.py"


rule choose:
    """Pick the candidate settings, and the number of steps, that did best on validation targets."""
    input:
        trials=made_by("adapt"),
    output:
        "results/jobs/choose/{job}.txt",
    log:
        "results/logs/choose/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        descriptions=setting("descriptions"),  # tasml.candidates
    script:
        "../scripts/choose.py"


rule adapt_chosen:
    """Adapt to the test targets with the settings that were chosen: the row tasml_tuned."""
    input:
        data=made_by(*EMBEDDINGS),
        pretrained=made_by("pretrain", "fit_metric"),
        bank=made_by("draw_bank"),
        weights=made_by("task_weights"),
        choice=made_by("choose"),
    output:
        "results/jobs/adapt_chosen/{job}.txt",
    log:
        "results/logs/adapt_chosen/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        top_m=setting("top_m"),  # M of each of tasml.candidates
        beta=setting("beta"),  # and its β₁, β₂
    script:
        "../scripts/adapt_chosen.py"


rule excess_risk:
    """Put TASML's Theorem A.1 to the test, on generated tasks whose best rule is known."""
    output:
        "results/jobs/excess_risk/{job}.txt",
    log:
        "results/logs/excess_risk/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        sizes=setting("sizes"),  # N: tasml_rate.bank
    script:
        "../scripts/excess_risk.py"
