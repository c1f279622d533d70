use rule keyed_run as meta_train with:
    wildcard_constraints:
        run=pending("meta_train"),


use rule keyed_run as measure with:
    wildcard_constraints:
        run=pending("score", "accuracy", "label_noise", "fits", "variance"),


use rule keyed_run as time_steps with:
    wildcard_constraints:
        run=pending("timing"),
