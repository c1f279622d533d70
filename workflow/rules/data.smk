# From a download or a user's files to a store that training can read. The comments on `params` name config keys.


localrules:
    download,
    check_classes,


rule download:
    """Fetch a built-in data set, and keep it only if it is whole."""
    output:
        "results/jobs/download/{job}.txt",
    log:
        "results/logs/download/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        url=setting("url"),  # the published one, or datasets.<name>.url
    script:
        "../scripts/download.py"


rule prepare:
    """Read images, embeddings or a table, check them, and split them into training, validation and test."""
    input:
        downloads=made_by("download"),
        train_on=made_by("prepare"),
    output:
        "results/jobs/prepare/{job}.txt",
    log:
        "results/logs/prepare/{job}.log",
    # A problem in the data should show before the cores fill with training.
    priority: 10
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        split_seed=setting("split_seed"),  # split_seed
    script:
        "../scripts/prepare.py"


rule check_classes:
    """List the classes of an image set, and stop before training if they cannot make the tasks asked for."""
    input:
        images=made_by("prepare"),
    output:
        "results/jobs/check_classes/{job}.txt",
    log:
        "results/logs/check_classes/{job}.log",
    priority: 10
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        ways=setting("ways"),  # tasml.ways or lava_images.ways
        rows=setting("rows"),  # shots + queries
    script:
        "../scripts/check_classes.py"


rule simulate:
    """Simulate a pool of tasks for a physical system."""
    output:
        "results/jobs/simulate/{job}.txt",
    log:
        "results/logs/simulate/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        tasks=setting("tasks"),  # lava.pool_tasks
    script:
        "../scripts/simulate.py"
