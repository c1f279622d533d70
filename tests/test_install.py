"""The package as users get it: a wheel, outside the checkout, and a Snakemake module."""

import os
import shutil
import site
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from builders import ROOT
from checkouts import TINY_LAVA
from servers import http_server

SMALL = {"lava": TINY_LAVA | {"datasets": ["polynomial"], "methods": ["cavia"]}}
TIMING = {"degrees": [1], "shots": [5], "inner_steps": [1], "steps": 2, "seeds": 2}
SMALL |= {"lava_time_degree": TIMING, "lava_time_support": TIMING}


def run(*command, folder):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The commands of a new environment with the wheel. It borrows the dependencies, but not the checkout."""
    folder = tmp_path_factory.mktemp("install") / "new env"
    run(sys.executable, "-m", "venv", "--without-pip", folder, folder=ROOT)
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder, folder=ROOT)
    (wheel,) = folder.glob("*.whl")
    run(sys.executable, "-m", "pip", "--python", folder / "bin/python", "install", "--no-deps", wheel, folder=folder)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    assert str(folder) in run(folder / "bin/python", "-c", "import metarepro; print(metarepro)", folder=folder)
    assert os.access(packages / "metarepro/project/workflow/profiles/generic/cancel", os.X_OK)
    return folder / "bin"


@pytest.mark.xdist_group("wheel")
def test_the_wheel_runs_all_in_a_folder_with_a_space(installed, tmp_path):
    (folder := tmp_path / "my work").mkdir()
    (folder / "mine.yaml").write_text(yaml.safe_dump({"name": "mine"} | SMALL))
    command = (installed / "metarepro", "--cores", "2", "all", "--configfile", "mine.yaml")
    assert "results/mine/report.html" in run(*command, folder=folder)
    assert "data:image/png" in (folder / "results/mine/report.html").read_text()
    assert (folder / "results/mine/models/polynomial-cavia-5shot.safetensors").exists()
    assert "Nothing to be done" in run(*command, folder=folder)


@pytest.mark.xdist_group("wheel")
def test_the_wheel_finds_its_presets_and_profiles(installed, tmp_path):
    planned = run(
        installed / "metarepro", "lava_images", "-n", "--configfile", "paper", "--profile=slurm", folder=tmp_path
    )
    assert "metarepro/project/workflow/profiles/slurm" in planned and "results/paper/tables/lava_images.csv" in planned
    assert "meta_train" in run(installed / "metarepro", "plan", "--configfile", "paper", folder=tmp_path)


def test_the_documented_module_builds_a_table(tmp_path):
    example = (ROOT / "docs/extending.md").read_text().split("```snakemake\n")[1].split("```")[0]
    own = 'rule all:\n    input: "results/mine/tables/lava_regression.csv"\n'
    (tmp_path / "Snakefile").write_text(example.replace("use rule *", own + "\nuse rule *"))
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump({"name": "mine"} | SMALL))
    run(sys.executable, "-m", "snakemake", "--cores", "2", "all", folder=tmp_path)
    assert len(list(tmp_path.glob("results/runs/meta_train-*"))) == 2, "only what its own `all` needs"
    run(sys.executable, "-m", "snakemake", "--cores", "2", "meta_lava_regression", folder=tmp_path)
    table = pd.read_csv(tmp_path / "results/mine/tables/lava_regression.csv")
    assert table["method"].tolist() == ["cavia", "no_adaptation"] and table["mean"].notna().all()


def test_the_workflow_runs_from_a_url_as_the_catalog_deploys_it(checkout):
    files = {f"/{path.relative_to(ROOT)}": [path.read_bytes()] for path in ROOT.glob("workflow/**/*") if path.is_file()}
    shutil.rmtree(checkout.folder / "workflow")
    (deployed := checkout.folder / "deployed").mkdir()
    (deployed / "config.yaml").write_text(yaml.safe_dump({"name": "mine"} | SMALL))
    checkout.environment["XDG_CACHE_HOME"] = str(checkout.folder / "cache")
    with http_server(files) as url:
        (deployed / "Snakefile").write_text(
            f'configfile: "config.yaml"\nmodule metarepro:\n  snakefile: "{url}/workflow/Snakefile"\n  config: config\n'
            "use rule * from metarepro\n"
        )
        model = "results/mine/models/polynomial-cavia-5shot.safetensors"
        checkout.snakemake(model, "--snakefile", "deployed/Snakefile", "--directory", "deployed")
    assert (deployed / model).exists()
