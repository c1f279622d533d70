# From the config to the runs that are missing, and from those to jobs.
import re
import secrets
import shutil
from functools import cache
from pathlib import Path

from snakemake.exceptions import WorkflowError

from metarepro.cluster.cards import fallback_notice, torch_has_gpu, visible_cards
from metarepro.config.loading import read_config
from metarepro.errors import InputError
from metarepro.jobs.needs import needs
from metarepro.locations import PRESETS
from metarepro.memory import memory_limit
from metarepro.planning.outputs import ANSWER, DRAWING, MODELS, OUTDATED, PAGE, REPORT, Outputs
from metarepro.planning.plan import Plan
from metarepro.planning.reasons import code_notice, damage_notice
from metarepro.planning.schedule import Schedule


@cache
def planned(has_gpu):
    from_file = bool(workflow.overwrite_configfiles or (config and IS_MODULE))
    outputs = Outputs(Plan(config, presets, from_file, lambda: has_gpu or torch_has_gpu()))
    outputs.write_manifests()
    return outputs


# Those beside the workflow. One that is loaded from a URL takes the installed package's.
presets = Path(str(workflow.current_basedir)).parent.parent.parent / "config"
presets = presets if presets.is_absolute() and presets.is_dir() else PRESETS

IS_MODULE = not workflow.modifier.is_main_snakefile()
# The executor is not known while this file is read. Only a cluster needs --jobs, so that is a good first guess.
HAS_GPU = "jobs_per_gpu" in workflow.global_resources or bool(workflow.resource_settings.nodes)

try:
    # Snakemake has read these files already, but lets a repeated key replace the first.
    for file in [] if IS_MODULE else workflow.overwrite_configfiles:
        read_config(Path(file))
    outputs, slots = planned(HAS_GPU), []
    plan = outputs.plan
    if "jobs_per_gpu" in workflow.global_resources and plan.config.device != "cpu":
        slots = visible_cards() * workflow.global_resources["jobs_per_gpu"].value
        workflow.register_resource("gpu", len(slots))
except InputError as error:
    raise WorkflowError(f"The config cannot be used.\n{error}") from None

PARTIAL = "partial"
RESULTS, SAVES_MODELS, TOKEN = plan.folder, not plan.config.reuse_stale, secrets.token_hex(3)
# Only those that are set, so that --default-resources can still give the others.
for key, resource in {"gres": "gres", "constraint": "constraint", "qos": "qos", "extra": "slurm_extra"}.items():
    if getattr(plan.config.cluster, key):
        RESOURCES[resource] = need(resource)


# No rule matches the output of an earlier job, so not even --forceall can redo a finished run.
wildcard_constraints:
    job=rf"[^/]+-{TOKEN}\d+",


def any_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


def final_outputs():
    return planned(HAS_GPU if workflow.dryrun else bool(slots) or not workflow.local_exec)


@cache
def schedule():
    request, is_local = workflow.dag_settings, workflow.local_exec and not (workflow.dryrun and HAS_GPU and not slots)
    asked = [*(request.targets or ["all"]), *request.forcerun, *request.until, *request.omit_from]
    asked += getattr(workflow.scheduling_settings, "prioritytargets", [])
    # Another workflow's `all` need not be ours.
    asked += ["any goal"] * IS_MODULE
    cores = min(len(slots) or workflow.resource_settings.cores or 1, os.cpu_count()) if is_local else None
    cards = (",".join(slots) or "any") if is_local else "scheduler"
    found = Schedule(final_outputs().plan, list(map(str, asked)), cores, cards, TOKEN)
    work = [run for job in found.jobs.values() for run in job.runs]
    notices = damage_notice(found.plan) + code_notice(found.plan.store, work)
    if cards == "any" and any(run.device == "auto" and run.uses_gpu() for run in work):
        notices += fallback_notice()
    for line in notices:
        logger.warning(line)
    # A host that is down should cost only its own data set.
    if workflow.execution_settings and any(run.stage.startswith("download") for run in work):
        workflow.execution_settings.keep_going = True
    return found


def available_mb():
    if not workflow.local_exec:
        return float("inf")
    # Snakemake counts memory only if it is given a limit.
    if "mem_mb" not in workflow.global_resources:
        workflow.register_resource("mem_mb", int(0.9 * memory_limit() / 1e6))
    return workflow.global_resources["mem_mb"].value


@cache
def needs_of(job, attempt):
    cores = None if job.cards == "scheduler" else workflow.resource_settings.cores or 1
    asked = needs(job, attempt, plan.config, cores, available_mb())
    has_own_gres = cores is None and "gres" in workflow.resource_settings.overwrite_resources.get(job.rule, {})
    return asked | {"gpu": 0} if has_own_gres else asked


def job_of(wildcards):
    job = schedule().jobs[wildcards.job]
    if not job.needs:
        job.needs = needs_of(job, 1)
        if not workflow.dryrun:
            job.write()
    return job


def inputs_of(job, rules):
    # Inputs are resolved before any job starts; resources only when their job is due.
    memory = max(run.memory_mb() for run in job.runs)
    if job.runs[0].stage == "task_weights" and memory > available_mb():
        raise WorkflowError(
            f"Task weights for a bank of {max(run.bank.size for run in job.runs):,} need "
            f"{memory / 1000:,.1f} GB of memory, and {available_mb() / 1000:,.1f} GB is available. "
            "Lower `tasml.bank`: memory grows with its square."
        )
    return schedule().inputs(job, rules)


def jobs_behind(goal):
    return schedule().receipts(schedule().plan.goals[goal])


def scores_of_target(wildcards):
    return jobs_behind(wildcards.target)


def saved_models(wildcards):
    if not SAVES_MODELS:
        raise WorkflowError("Models are not saved under `reuse_stale`: old weights may not fit the present code.")
    return jobs_behind("models")


def job_of_model(wildcards):
    return schedule().receipts([schedule().plan.models[RESULTS / "models" / f"{wildcards.model}.safetensors"]])


def of_target(field):
    """From its definition in src/metarepro/targets/, or from its entry under `sweeps`."""
    return lambda wildcards: getattr(plan.targets[wildcards.target], field)


def files_of(target):
    if target not in plan.cells:
        raise WorkflowError(f"This config has no data set for {target}. docs/targets.md says what each target needs.")
    return list(map(str, outputs.files(target, plan.targets[target].typeset)))


def reported(path, kind):
    """Marks a target's file for `snakemake --report`. The caption is the job's `caption` parameter."""
    return report(
        path,
        caption="../report/caption.rst",
        category=lambda wildcards: (
            "Sweeps" if wildcards.target in plan.config.sweeps else wildcards.target.split("_")[0].upper()
        ),
        labels=lambda wildcards: {"result": plan.targets[wildcards.target].title, "as": kind},
    )


def unused_name(target):
    if workflow.is_rule(target) and not IS_MODULE:
        raise WorkflowError(f"sweeps.{target}: a rule has that name. Choose another.")
    return target


def set_aside_outdated():
    shutil.rmtree(RESULTS / PARTIAL, ignore_errors=True)
    if moved := final_outputs().begin():
        logger.warning(f"Moved {len(moved)} files that this config would no longer give to {RESULTS / OUTDATED}/.")


def asked_files():
    return {Path(file) for job in workflow.dag.jobs for file in job.output}


def report_what_finished():
    """If the report was asked for, and all that could still be made has been: not after Ctrl-C, for one."""
    was_stopped = workflow.scheduler.running or any(workflow.scheduler.open_jobs)
    if RESULTS / "report.html" in asked_files() and not was_stopped:
        # Only now, since it imports matplotlib.
        from metarepro.commands.partial_report import write_partial_report

        write_partial_report(final_outputs(), RESULTS / PARTIAL)
