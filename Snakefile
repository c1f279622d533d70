include: "workflow/Snakefile"


# An included file's default target is lost, and a bare `snakemake` would then do nothing.
rule default:
    input:
        rules.all.input,
    default_target: True
