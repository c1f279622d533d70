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
