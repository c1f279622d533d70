import json
import os
import sys
from pathlib import Path

from metarepro.jobs.runner import JOB_ENVIRONMENT
from metarepro.store.runs import run_job_path

WORKFLOW = Path(str(workflow.current_basedir)).parent

# The generic profile's commands need this Python, and the PATH may lead to another.
os.environ.update({**JOB_ENVIRONMENT, **os.environ, "METAREPRO_PYTHON": sys.executable})


def script_command(name):
    return [sys.executable, str(WORKFLOW / "scripts" / f"{name}.py")]


def job_path(wildcards):
    return run_job_path(str(config.get("name", "quick")), wildcards.run)
