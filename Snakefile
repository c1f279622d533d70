include: "workflow/Snakefile"


# An included file's default target is lost, and a bare `snakemake` would then do nothing.
rule default:
    """The same as `all`."""
    default_target: True
    input:
        rules.all.input,
