include: "workflow/Snakefile"


# An included file's default target is lost, and a bare `snakemake` would then do nothing.
rule default:
    default_target: True
    input:
        rules.all.input,
