# A rule for each target, such as tasml_top_m or lava_sine, and for each of the config's sweeps. It asks for that
# target's table and figure. The targets are the files in src/metarepro/targets/.
for target in plan.targets:

    rule:
        name:
            unused_name(target)
        input:
            lambda wildcards, target=target: files_of(target),

    list(workflow.rules)[-1].docstring = plan.targets[target].title
