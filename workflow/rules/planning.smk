import re
from functools import cache

import psutil
from snakemake.exceptions import WorkflowError

from metarepro.jobs.cards import visible_cards
from metarepro.errors import InputError
from metarepro.experiments.costs import minutes_to_ask
from metarepro.experiments.plan import TARGETS, Plan
from metarepro.reporting.layouts import TEXT_TABLES
from metarepro.store.files import write_if_changed

slots = []

try:
    from_file = bool(workflow.overwrite_configfiles or (config and not workflow.modifier.is_main_snakefile()))
    plan = Plan(config, WORKFLOW.parent / "config", from_file)
    if "jobs_per_gpu" in workflow.global_resources and plan.config.device != "cpu":
        slots = visible_cards() * workflow.global_resources["jobs_per_gpu"].value
        workflow.register_resource("gpu", len(slots))
except InputError as error:
    raise WorkflowError(f"The config cannot be used.\n{error}") from None

plan.write_manifests()


def any_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def pending(*stages):
    """No rule matches a finished run, so not even --forceall can overwrite or delete one."""
    keys = (name.rsplit("-")[-1] for name, run in plan.pending.items() if run.stage in stages)
    # By key alone: Snakemake's time for each job grows with the length of this pattern.
    return f"[^/]+-(?:{any_of(keys)})"


# The executor is not yet known while this file is read, so what depends on it is in functions.
def gpus(wildcards):
    return (",".join(slots) or "any") if workflow.local_exec else "scheduler"


def available_mb():
    if not workflow.local_exec:
        return float("inf")
    # Snakemake counts memory only if it is given a limit.
    if "mem_mb" not in workflow.global_resources:
        workflow.register_resource("mem_mb", int(0.9 * psutil.virtual_memory().total / 1e6))
    return workflow.global_resources["mem_mb"].value


def upstream(wildcards):
    run = plan.pending[wildcards.run]
    # Inputs are resolved before any job starts; resources only when their job is due.
    if run.memory_mb > available_mb() and run.stage == "weights":
        raise WorkflowError(
            f"Task weights for a bank of {plan.config.tasml.bank:,} need {run.memory_mb / 1000:,.1f} GB of memory, "
            f"and {available_mb() / 1000:,.1f} GB is available. Lower `tasml.bank`: memory grows with its square."
        )
    return [ancient(str(earlier.record)) for earlier in run.upstream]


def job_file(wildcards):
    if not workflow.dryrun:
        run = plan.pending[wildcards.run]
        write_if_changed(job_path(wildcards), json.dumps(run.job() | {"needs": needs(run, 1)}))
    return str(job_path(wildcards))


@cache
def needs(run, attempt):
    cluster, gpu = plan.config.cluster, run.uses_gpu and gpus(None) != "any"
    # A node enforces memory, and there CUDA and the compiler need their share too.
    memory = run.memory_mb if workflow.local_exec else (run.memory_mb + (6000 if gpu else 1500)) * (attempt + 1) // 2
    return {
        # Timing claims every local core, to keep other jobs off the machine.
        "threads": workflow.cores if run.stage == "timing" and workflow.local_exec else run.threads,
        # Other needs than the weights' are estimates, which should not keep a job from running.
        "mem_mb": min(memory, available_mb()),
        "runtime": minutes_to_ask(run, attempt, cluster.max_hours),
        "gpu": int(gpu),
        "slurm_account": cluster.account,
        "slurm_partition": (gpu and cluster.gpu_partition) or cluster.partition,
    }


def need(resource):
    return lambda wildcards, attempt: needs(plan.pending[wildcards.run], attempt)[resource]


def target_files(target):
    figures = [f"{plan.folder}/figures/{target}.{suffix}" for suffix in ("pdf", "png")]
    suffixes = ("csv", "md", "tex") if target in TEXT_TABLES else ("csv",)
    return figures + [f"{plan.folder}/tables/{target}.{suffix}" for suffix in suffixes]


def model_inputs(wildcards):
    if plan.config.reuse_stale:
        raise WorkflowError("Models are not saved under `reuse_stale`: old weights may not fit the present code.")
    return [str(run.record) for run in plan.models.runs()]
