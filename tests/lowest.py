"""Runs the workflow with the lowest version of each dependency that `pyproject.toml` allows: `make test-lowest`.

They go into an environment of their own, which borrows all else from this one. That includes torch, whose CUDA build
would be gigabytes to fetch.
"""

import re
import site
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import venv
from pathlib import Path

from builders import ROOT
from checkouts import TINY_LAVA, Checkout
from own_data import SHOPS, shops


def lowest_versions():
    for dependency in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        if not (bound := re.match(r"([\w-]+)>=([\w.]+)", dependency)):
            sys.exit(f"Give {dependency} a lowest version in pyproject.toml.")
        if bound[1] != "torch":
            yield f"{bound[1]}=={bound[2]}"


def environment(folder):
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    options = ["--quiet", "--no-compile", "--no-warn-conflicts", "--only-binary=:all:"]
    subprocess.run([folder / "bin/python", "-m", "pip", "install", *options, *lowest_versions()], check=True)
    return folder / "bin/python"


def check(checkout):
    """From a table to a model file and the report, and the plans for a cluster and for GPUs."""
    shops(tasks=12).to_parquet(checkout.folder / "shops.parquet")
    config = {
        "datasets": {"shops": SHOPS | {"path": "shops.parquet", "folds": 1}},
        "lava": TINY_LAVA | {"methods": ["lava"], "context": 2},
    }
    # So that each module is compiled once, and only if it is used.
    checkout.environment["PYTHONDONTWRITEBYTECODE"] = ""
    checkout.snakemake("all", config=config)
    assert checkout.table("lava_regression")["mean"].notna().all()
    assert "data:image/png" in (checkout.folder / "results/mine/report.html").read_text()
    checkout.environment["CUDA_VISIBLE_DEVICES"] = "0"
    for profile in ("slurm", "gpu"):
        assert "gpu=1" in checkout.snakemake("lava_sine", "--dry-run", "--profile", f"workflow/profiles/{profile}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        project = Checkout(Path(temporary, "project"))
        project.executable = environment(Path(temporary, "environment"))
        check(project)
    print("The workflow runs with", *lowest_versions())
