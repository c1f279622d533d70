import os
import re
import sys
from pathlib import Path

import psutil
from snakemake.exceptions import WorkflowError

from metarepro.errors import InputError
from metarepro.experiments.plan import TARGETS, Plan
from metarepro.reporting.layouts import TEXT_TABLES
from metarepro.store.job import JOB_ENVIRONMENT

WORKFLOW = Path(str(workflow.current_basedir)).parent

try:
    plan = Plan(config, WORKFLOW.parent / "config", from_file=bool(workflow.overwrite_configfiles))
except InputError as error:
    raise WorkflowError(f"The config cannot be used.\n{error}") from None

if workflow.is_main_process:
    plan.write_manifests()

for variable, value in JOB_ENVIRONMENT.items():
    os.environ.setdefault(variable, value)

# Snakemake counts memory only if it is given a limit.
if workflow.local_exec and "mem_mb" not in workflow.global_resources:
    workflow.register_resource("mem_mb", int(0.9 * psutil.virtual_memory().total / 1e6))


def any_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def pending(*stages):
    """No rule matches a finished run, so not even --forceall can overwrite or delete one."""
    return any_of(name for name, run in plan.pending.items() if run.stage in stages)


def available_mb():
    return workflow.global_resources["mem_mb"].value if workflow.local_exec else float("inf")


def upstream(wildcards):
    run = plan.pending[wildcards.run]
    # Inputs are resolved before any job starts; resources only when their job is due.
    if run.stage == "weights" and run.memory_mb > available_mb():
        raise WorkflowError(
            f"Task weights for a bank of {plan.config.tasml.bank:,} need {run.memory_mb / 1000:,.1f} GB of memory, "
            f"and {available_mb() / 1000:,.1f} GB is available. Lower `tasml.bank`: memory grows with its square."
        )
    return [ancient(str(earlier.record)) for earlier in run.upstream]


def memory_mb(wildcards):
    """Other needs than the weights' are estimates, which should not keep a job from running."""
    return min(plan.pending[wildcards.run].memory_mb, available_mb())


def target_files(target):
    figures = [f"{plan.folder}/figures/{target}.{suffix}" for suffix in ("pdf", "png")]
    suffixes = ("csv", "md", "tex") if target in TEXT_TABLES else ("csv",)
    return figures + [f"{plan.folder}/tables/{target}.{suffix}" for suffix in suffixes]


def script_command(name):
    return [sys.executable, str(WORKFLOW / "scripts" / f"{name}.py")]


# Every costly rule is this one, for its own stages.
rule keyed_run:
    input:
        upstream,
    output:
        "results/runs/{run}/run.json",
    log:
        "results/logs/{run}.log",
    wildcard_constraints:
        run=pending(),
    threads: lambda wildcards: plan.pending[wildcards.run].threads
    resources:
        mem_mb=memory_mb,
    params:
        command=script_command("run"),
        job=lambda wildcards: str(plan.pending[wildcards.run].job_file()),
    shell:
        "{params.command:q} {params.job:q} {log:q}"
