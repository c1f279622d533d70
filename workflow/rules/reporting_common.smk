from metarepro.reporting.layouts import CAPTIONS, TITLES
from metarepro.reporting.report_manifest import write_report_manifest

REPORT_MANIFEST = plan.manifest("report")
TARGET_FILES = [file for target in plan.cells for file in target_files(target)]

write_report_manifest(REPORT_MANIFEST, plan.config, plan.cells)


def configured_files(target):
    if target not in plan.cells:
        raise WorkflowError(f"This config has no data set for {target}. docs/targets.md says what each target needs.")
    return target_files(target)


def reported(path, kind):
    """Marks a target's file for `snakemake --report`. The caption is the job's `caption` parameter."""
    return report(
        path,
        caption="../report/caption.rst",
        category=lambda wildcards: wildcards.target.split("_")[0].upper(),
        labels=lambda wildcards: {"result": TITLES[wildcards.target], "as": kind},
    )


def target_caption(wildcards):
    return CAPTIONS[wildcards.target]
