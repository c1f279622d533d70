# Snakemake 9 leaves Python's path unquoted, so no script or cluster job would start from a folder such as `My projects`.
import shlex
import sys

from snakemake.script import PythonScript
from snakemake_interface_executor_plugins.executors.real import RealExecutor


def job_with_python_quoted(executor, job, format_job_exec=RealExecutor.format_job_exec):
    unquoted, quoted = (f"{python} -m snakemake" for python in (sys.executable, shlex.quote(sys.executable)))
    return format_job_exec(executor, job).replace(unquoted, quoted)


def script_with_python_quoted(script, command, execute=PythonScript._execute_cmd, **values):
    return execute(script, command.replace("{py_exec}", "{py_exec:q}"), **values)


RealExecutor.format_job_exec = job_with_python_quoted
PythonScript._execute_cmd = script_with_python_quoted
