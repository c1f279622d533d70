"""Running the workflow as a user does, on tiny budgets."""

import os
import re
import shutil
import subprocess
import sys

import pandas as pd
import yaml
from builders import ROOT

TINY_LAVA = {"shots": [5], "seeds": 2, "steps": 4, "width": 8, "test_tasks": 40, "validation_tasks": 5, "queries": 10}
TINY_TASML = {"shots": [1], "targets": 3, "seeds": 1, "shards": 1, "bank": 40, "top_m": 10, "steps": 2, "batch": 2}
TINY_TASML |= {"pretrain_steps": 2, "validation_tasks": 4, "tuning_targets": 2}


class Checkout:
    """A copy of the project, in a folder with a space in its name."""

    def __init__(self, folder):
        self.folder = folder
        for part in ("src/metarepro", "workflow", "config"):
            shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copy(ROOT / "Snakefile", folder)

    def snakemake(self, *arguments, config=None, base=(), succeeds=True):
        if config:
            (self.folder / "mine.yaml").write_text(yaml.safe_dump({"name": "mine"} | config))
            arguments += ("--configfile", *base, "mine.yaml")
        result = subprocess.run(
            [sys.executable, "-m", "snakemake", "--cores", "2", *arguments],
            cwd=self.folder,
            env=os.environ | {"PYTHONPATH": str(self.folder / "src")},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert (result.returncode == 0) == succeeds, result.stdout[-5000:]
        return result.stdout

    def rules_run(self, *arguments, config):
        return set(re.findall(r"rule (\w+):", self.snakemake(*arguments, config=config))) - {"all", *arguments}

    def table(self, target):
        return pd.read_csv(self.folder / f"results/mine/tables/{target}.csv")

    def finished(self):
        return {path.parent.name: path.stat().st_mtime_ns for path in self.folder.glob("results/runs/*/run.json")}

    def append(self, module, text):
        with (self.folder / "src/metarepro" / module).open("a") as file:
            file.write(text)
