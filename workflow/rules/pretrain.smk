# Unconditional pretraining: the one start from which TASML adapts to every target.


rule pretrain:
    """Meta-train a learner on episodes of embeddings, and keep its best step on validation classes."""
    input:
        embeddings=made_by(*EMBEDDINGS),
    output:
        "results/jobs/pretrain/{job}.txt",
    log:
        "results/logs/pretrain/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        shots=setting("shots"),  # tasml.shots
        steps=setting("steps"),  # tasml.pretrain_steps
        rate=setting("rate"),  # tasml.pretrain_rate
        batch=setting("batch"),  # tasml.batch
    script:
        "../scripts/pretrain.py"


rule fit_metric:
    """Compute PLDA's metric from the training classes, with the settings that are best on validation classes."""
    input:
        embeddings=made_by(*EMBEDDINGS),
        beside=made_by("pretrain"),
    output:
        "results/jobs/fit_metric/{job}.txt",
    log:
        "results/logs/fit_metric/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        shots=setting("shots"),  # tasml.shots
    script:
        "../scripts/fit_metric.py"
