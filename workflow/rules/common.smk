import json
import os
import shlex
import sys
from pathlib import Path

from snakemake_interface_executor_plugins.executors.real import RealExecutor

from metarepro.jobs.runner import JOB_ENVIRONMENT
from metarepro.store.runs import run_job_path

WORKFLOW = Path(str(workflow.current_basedir)).parent

# The generic profile's commands need this Python, and the PATH may lead to another.
os.environ.update({**JOB_ENVIRONMENT, **os.environ, "METAREPRO_PYTHON": sys.executable})


def with_python_quoted(executor, job, format_job_exec=RealExecutor.format_job_exec):
    """Snakemake 9 leaves the path unquoted, so no cluster job would start from a folder such as `My projects`."""
    unquoted, quoted = (f"{python} -m snakemake" for python in (sys.executable, shlex.quote(sys.executable)))
    return format_job_exec(executor, job).replace(unquoted, quoted)


RealExecutor.format_job_exec = with_python_quoted


def script_command(name):
    return [sys.executable, str(WORKFLOW / "scripts" / f"{name}.py")]


def job_path(wildcards):
    return run_job_path(str(config.get("name", "quick")), wildcards.run)
