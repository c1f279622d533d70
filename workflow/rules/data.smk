localrules:
    download,
    check_classes,


use rule keyed_run as download with:
    wildcard_constraints:
        run=pending("download", "download_folder", "download_model"),


# A problem in the data should show before the cores fill with training.
use rule keyed_run as prepare with:
    wildcard_constraints:
        run=pending(
            *("images", "embeddings", "table"),
            *("glyphs", "cifar_fs", "omniglot", "mini_imagenet", "leo", "air_quality", "omnipush"),
        ),
    priority: 10


use rule keyed_run as score_table with:
    wildcard_constraints:
        run=pending("score_table", "baselines"),


use rule keyed_run as simulate with:
    wildcard_constraints:
        run=pending("simulate"),


use rule keyed_run as check_classes with:
    wildcard_constraints:
        run=pending("check_classes"),
    priority: 10


use rule keyed_run as extract_features with:
    wildcard_constraints:
        run=pending("backbone", "hub_features"),


use rule keyed_run as centre with:
    wildcard_constraints:
        run=pending("centre"),
