# LAVA training, with its rivals on the same budget, and all that is measured on the trained learners.


rule meta_train:
    """Meta-train LAVA or another learner, on regression tasks or on images."""
    input:
        tasks=made_by(*TASKS),
        checked=made_by("check_classes"),
    output:
        "results/jobs/meta_train/{job}.txt",
    log:
        "results/logs/meta_train/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        learner=setting("learner"),  # lava.methods with lava.options; likewise under lava_images
        shots=setting("shots"),  # lava.shots
        steps=setting("steps"),  # lava.steps
        rate=setting("rate"),  # lava.rate
        batch=setting("batch"),  # lava.batch
        trials=setting("trials"),  # tune
    script:
        "../scripts/meta_train.py"


rule score:
    """Each seed's error on new tasks of a built-in family."""
    input:
        trained=made_by("meta_train"),
    output:
        "results/jobs/score/{job}.txt",
    log:
        "results/logs/score/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        tasks=setting("tasks"),  # lava.test_tasks, or lava.validation_tasks in a sweep
    script:
        "../scripts/score.py"


rule fit_baseline:
    """Fit a baseline to a user's table: from the support's mean to a mixed model and boosted trees."""
    input:
        table=made_by("prepare"),
        networks=made_by("meta_train"),
    output:
        "results/jobs/fit_baseline/{job}.txt",
    log:
        "results/logs/fit_baseline/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        fit=setting("fit"),  # lava_tables.baselines
    script:
        "../scripts/fit_baseline.py"


rule score_table:
    """A method's predictions and errors on a user's table, with the settings that validation tasks prefer."""
    input:
        table=made_by("prepare"),
        trained=made_by("meta_train", "fit_baseline"),
    output:
        "results/jobs/score_table/{job}.txt",
    log:
        "results/logs/score_table/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        tasks=setting("tasks"),  # lava.test_tasks
    script:
        "../scripts/score_table.py"


rule score_images:
    """A Conv-4's accuracy on new classes."""
    input:
        trained=made_by("meta_train"),
    output:
        "results/jobs/score_images/{job}.txt",
    log:
        "results/logs/score_images/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        tasks=setting("tasks"),  # lava_images.test_tasks
    script:
        "../scripts/score_images.py"


rule label_noise:
    """What noise on the support's labels costs, as the support grows."""
    input:
        trained=made_by("meta_train"),
    output:
        "results/jobs/label_noise/{job}.txt",
    log:
        "results/logs/label_noise/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        support=setting("support"),  # lava_noise.support
        deviation=setting("deviation"),  # lava_noise.deviation
    script:
        "../scripts/label_noise.py"


rule fits:
    """Each seed's fit to a few sine tasks."""
    input:
        trained=made_by("meta_train"),
    output:
        "results/jobs/fits/{job}.txt",
    log:
        "results/logs/fits/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        examples=setting("examples"),  # lava_sine_fits.examples
    script:
        "../scripts/fits.py"


rule variance:
    """Variance and bias of the adapted parameters, over resampled supports."""
    input:
        trained=made_by("meta_train"),
    output:
        "results/jobs/variance/{job}.txt",
    log:
        "results/logs/variance/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        tasks=setting("tasks"),  # lava_variance.tasks
        resamples=setting("resamples"),  # lava_variance.resamples
    script:
        "../scripts/variance.py"


rule time_steps:
    """Time a training step of LAVA and of CAVIA, in turns and alone on the machine."""
    input:
        trained=made_by("meta_train"),
    output:
        "results/jobs/time_steps/{job}.txt",
    log:
        "results/logs/time_steps/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        inner_steps=setting("inner_steps"),  # lava_time_degree.inner_steps, lava_time_support.inner_steps
        timed_on=setting("timed_on"),  # device
    script:
        "../scripts/time_steps.py"
