# From scores to a table, and from the table alone to its figure.


localrules:
    tabulate,
    predictions,
    typeset,
    figure,


rule tabulate:
    """One row for each method, with intervals and paired gains, from the scores of its runs."""
    input:
        cells=f"{RESULTS}/.manifests/{{target}}.json",
        scores=scores_of_target,
    output:
        table=reported(f"{RESULTS}/tables/{{target}}.csv", "table"),
        by_task=f"{RESULTS}/tables/{{target}}.scores.parquet",
    log:
        f"results/logs/tabulate/{plan.config.name}-{{target}}.log",
    wildcard_constraints:
        target=any_of(name for name in plan.cells if name not in ABLATIONS),
    conda:
        "../envs/metarepro.yaml"
    params:
        caption=of_target("caption"),
    script:
        "../scripts/tabulate.py"


rule predictions:
    """Every method's predictions for the rows of users' tables, and the episodes that they were made in."""
    input:
        cells=f"{RESULTS}/.manifests/{{target}}.json",
        scores=scores_of_target,
    output:
        predictions=f"{RESULTS}/tables/{{target}}.predictions.parquet",
        episodes=f"{RESULTS}/tables/{{target}}.episodes.parquet",
    log:
        f"results/logs/predictions/{plan.config.name}-{{target}}.log",
    wildcard_constraints:
        target="lava_regression",
    conda:
        "../envs/metarepro.yaml"
    script:
        "../scripts/predictions.py"


rule typeset:
    """A table as Markdown and as LaTeX."""
    input:
        table=f"{RESULTS}/tables/{{target}}.csv",
        code=outputs.manifest(DRAWING),
    output:
        markdown=f"{RESULTS}/tables/{{target}}.md",
        latex=f"{RESULTS}/tables/{{target}}.tex",
    log:
        f"results/logs/typeset/{plan.config.name}-{{target}}.log",
    wildcard_constraints:
        target=any_of(plan.cells),
    conda:
        "../envs/metarepro.yaml"
    params:
        title=of_target("title"),
    script:
        "../scripts/typeset.py"


rule figure:
    """A table's figure, as PDF and as PNG, and its caption as LaTeX."""
    input:
        table=f"{RESULTS}/tables/{{target}}.csv",
        code=outputs.manifest(DRAWING),
    output:
        pdf=f"{RESULTS}/figures/{{target}}.pdf",
        png=reported(f"{RESULTS}/figures/{{target}}.png", "figure"),
        latex=f"{RESULTS}/figures/{{target}}.tex",
    log:
        f"results/logs/figure/{plan.config.name}-{{target}}.log",
    wildcard_constraints:
        target=any_of(plan.cells),
    conda:
        "../envs/metarepro.yaml"
    params:
        title=of_target("title"),
        drawing=of_target("figure"),
        caption=of_target("caption"),
    script:
        "../scripts/figure.py"
