# Feature extraction: from images to embeddings of unit length.


localrules:
    download_backbone,


rule train_backbone:
    """Train a backbone to classify the training classes, or load features.weights, and embed every image with it."""
    input:
        images=made_by("prepare"),
        checked=made_by("check_classes"),
    output:
        "results/jobs/train_backbone/{job}.txt",
    log:
        "results/logs/train_backbone/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        width=setting("width"),  # features.width; none for other backbones
        epochs=setting("epochs"),  # features.epochs
    script:
        "../scripts/train_backbone.py"


rule download_backbone:
    """Fetch a pretrained Hugging Face model, at a fixed commit."""
    output:
        "results/jobs/download_backbone/{job}.txt",
    log:
        "results/logs/download_backbone/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    params:
        repository=setting("repository"),  # features.backbone
        commit=setting("commit"),  # features.revision
    script:
        "../scripts/download_backbone.py"


rule hub_features:
    """Embed every image with a pretrained Hugging Face model."""
    input:
        images=made_by("prepare"),
        checked=made_by("check_classes"),
        backbone=made_by("download_backbone"),
    output:
        "results/jobs/hub_features/{job}.txt",
    log:
        "results/logs/hub_features/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    script:
        "../scripts/hub_features.py"


rule centre:
    """Subtract the training classes' mean from the embeddings (tasml.centre)."""
    input:
        embeddings=made_by("prepare", "train_backbone", "hub_features"),
    output:
        "results/jobs/centre/{job}.txt",
    log:
        "results/logs/centre/{job}.log",
    conda:
        "../envs/metarepro.yaml"
    threads: need("threads")
    resources:
        **RESOURCES,
    script:
        "../scripts/centre.py"
