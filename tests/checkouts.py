"""Running the workflow as a user does, on tiny budgets."""

import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import yaml
from builders import ROOT

REDRAW = {"tabulate", "typeset", "figure"}
TINY_LAVA = {"shots": [5], "seeds": 2, "steps": 4, "width": 8, "test_tasks": 40, "validation_tasks": 5, "queries": 10}
TINY_TASML = {"shots": [1], "targets": 3, "seeds": 1, "shards": 1, "bank": 40, "top_m": 10, "steps": 2, "batch": 2}
TINY_TASML |= {"pretrain_steps": 2, "validation_tasks": 4, "tuning_targets": 2}
TINY_IMAGES = {"steps": 2, "filters": 4, "context": 4, "queries": 2, "batch": 2, "seeds": 1, "validations": 1}
TINY_IMAGES |= {"shots": [1], "validation_tasks": 2, "test_tasks": 4}


class Checkout:
    """A copy of the project, in a folder with a space in its name."""

    def __init__(self, folder):
        self.folder, self.prefix, self.environment, self.executable = folder, [], {}, sys.executable
        for part in ("src/metarepro", "workflow", "config"):
            shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "Snakefile", folder)

    def command(self, *arguments, config=None, base=()):
        if config:
            (self.folder / "mine.yaml").write_text(yaml.safe_dump({"name": "mine"} | config))
            arguments += ("--configfile", *base, "mine.yaml")
        return [*self.prefix, self.executable, *arguments]

    def start(self, command, **options):
        environment = os.environ | {"PYTHONPATH": str(self.folder / "src")} | self.environment
        piped = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.folder, env=environment, **piped | options)

    def python(self, *arguments, succeeds=True, **config):
        process = self.start(self.command(*arguments, **config))
        output, _ = process.communicate()
        assert (process.returncode == 0) == succeeds, output[-5000:]
        return output

    def snakemake(self, *arguments, **options):
        cores = () if "--profile" in arguments else ("--cores", "2")
        return self.python("-m", "snakemake", *cores, *arguments, **options)

    def metarepro(self, *arguments, **options):
        return self.python("-c", "from metarepro.commands.main import main; main()", *arguments, **options)

    def rules_run(self, *arguments, config):
        return set(re.findall(r"rule (\w+):", self.snakemake(*arguments, "-p", config=config))) - {"all", *arguments}

    def table(self, target):
        return pd.read_csv(self.folder / f"results/mine/tables/{target}.csv")

    def finished(self):
        return {path.parent.name: path.stat().st_mtime_ns for path in self.folder.glob("results/runs/*/run.json")}

    def append(self, module, text):
        with (self.folder / "src/metarepro" / module).open("a") as file:
            file.write(text)
