localrules:
    choose,


use rule keyed_run as draw_bank with:
    wildcard_constraints:
        run=pending("bank"),


use rule keyed_run as task_weights with:
    wildcard_constraints:
        run=pending("weights"),


use rule keyed_run as adapt with:
    wildcard_constraints:
        run=pending("adapt", "adapt_chosen"),


use rule keyed_run as choose with:
    wildcard_constraints:
        run=pending("choose"),


use rule keyed_run as learning_rate_theorem with:
    wildcard_constraints:
        run=pending("rate"),
