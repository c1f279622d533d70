# Ablations: one setting of a target varied, or several crossed. Equal cells are trained once, whoever asks for them.
#
#   target         varies                                    over the values under
#   tasml_top_m    M, tasml.top_m, in the rule adapt         tasml_top_m.top_m
#   tasml_beta     β, tasml.beta, in the rule adapt          tasml_beta.beta
#   tasml_kernels  tasml.kernel, in the rule task_weights    tasml_kernels.gaussian, .laplace and .linear
#   your own       any settings                              sweeps.<name>.vary
#
#   snakemake --cores 8 tasml_top_m --config 'tasml_top_m={top_m: [100, 500]}'
#
# Each built-in one is a file in src/metarepro/targets/tasml/, and gets its rule in targets.smk.
ABLATIONS = [name for name, target in plan.targets.items() if target.varies]


localrules:
    ablate,


rule ablate:
    """One row for each value of the varied settings, from the scores of its runs."""
    input:
        cells=f"{RESULTS}/.manifests/{{target}}.json",
        scores=scores_of_target,
    output:
        table=reported(f"{RESULTS}/tables/{{target}}.csv", "table"),
        by_task=f"{RESULTS}/tables/{{target}}.scores.parquet",
    log:
        f"results/logs/ablate/{plan.config.name}-{{target}}.log",
    wildcard_constraints:
        target=any_of(name for name in ABLATIONS if name in plan.cells),
    conda:
        "../envs/metarepro.yaml"
    params:
        varies=of_target("varies"),
        caption=of_target("caption"),
    script:
        "../scripts/ablate.py"
