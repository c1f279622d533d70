"""The shipped profiles: on a real one-node Slurm with two pretend GPUs, and on mock schedulers."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import ROOT, clustered_embeddings, write_files
from checkouts import TINY_LAVA, TINY_TASML, Checkout

from metarepro.cluster import schedulers
from metarepro.jobs.needs import minutes_to_ask

SLURM = ROOT / "tests/local-slurm.sh"
SINE = {"lava": TINY_LAVA | {"datasets": ["sine"], "methods": ["lava"]}}
CLUSTER = {"cluster": {"account": "root", "partition": "cpu", "gpu_partition": "gpu"}}
# No real card is behind a pretend GPU, so a job that was given one must still compute on the CPU.
ON_PRETEND_GPUS = """
real_use_device = use_device
def use_device(name, threads=1):
    assert name != "cuda" or os.environ["CUDA_VISIBLE_DEVICES"]
    return real_use_device("cpu", threads)
"""
FAST = ("--seconds-between-status-checks", "1", "--latency-wait", "1", "--retries", "0")
pytestmark = pytest.mark.xdist_group("slurm")


@pytest.fixture(scope="module")
def slurm():
    if os.geteuid() or not shutil.which("slurmdbd", path="/usr/sbin"):
        pytest.skip("needs root, and the Slurm packages that tests/local-slurm.sh names")
    # Short, for its sockets, and outside pytest's private folder, which munge refuses.
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([SLURM, "start", folder], check=True)
        try:
            yield [SLURM, "run", folder]
        finally:
            subprocess.run([SLURM, "stop", folder], check=True)


def accounted(slurm, checkout):
    """(partition, whether it had a GPU, state) of the checkout's jobs, by each run that they made."""
    columns = "--format=WorkDir,Partition,AllocTRES,State,SubmitLine"
    lines = subprocess.check_output([*slurm, "sacct", "-XnP", columns], text=True).splitlines()
    jobs = [line.split("|", 4) for line in lines if line.startswith(str(checkout.folder))]
    return {
        Path(run).name: (queue, "gres/gpu=1" in given, state)
        for _, queue, given, state, command in jobs
        for receipt in checkout.folder.glob("results/jobs/*/*.txt")
        if re.search(rf"{receipt.stem}(\.log|/%j)", command)
        for run in receipt.read_text().split()
    }


def assert_only_training_had_gpus(jobs):
    trains = {name: name.startswith(("meta_train", "pretrain", "adapt")) for name in jobs}
    assert set(trains.values()) == {True, False}
    for name, (queue, had_gpu, _) in jobs.items():
        assert (queue, had_gpu) == (("gpu", True) if trains[name] else ("cpu", False)), name


def test_slurm_and_the_generic_profile_give_a_local_runs_tables(slurm, tmp_path):
    rows = clustered_embeddings(32)
    np.savez(tmp_path / "faces.npz", x=np.concatenate(rows), y=np.repeat(range(32), list(map(len, rows))))
    config = SINE | CLUSTER | {"datasets": {"faces": {"kind": "embeddings", "path": str(tmp_path / "faces.npz")}}}
    config["tasml"] = TINY_TASML
    config["tasml_top_m"] = {"top_m": [10]}
    checkouts = {name: Checkout(tmp_path / name) for name in ("local", "slurm", "generic")}
    (tmp_path / "my python").symlink_to(sys.prefix)
    for name, checkout in checkouts.items():
        checkout.executable = tmp_path / "my python" / Path(sys.executable).relative_to(sys.prefix)
        checkout.append("training/hardware.py", ON_PRETEND_GPUS)
        targets = ["lava_sine"] if name == "generic" else ["lava_sine", "tasml_top_m"]
        profile = () if name == "local" else ("--profile", f"workflow/profiles/{name}", *FAST)
        profile += ("--slurm-init-seconds-before-status-checks", "1") if name == "slurm" else ()
        checkout.prefix = [] if name == "local" else slurm
        checkout.snakemake(*targets, *profile, config=config)
        for target in targets:
            pd.testing.assert_frame_equal(checkout.table(target), checkouts["local"].table(target))

    jobs = accounted(slurm, checkouts["slurm"])
    assert jobs.keys() == checkouts["slurm"].finished().keys()
    # Scoring the learner before TASML trains nothing.
    (scoring,) = (n for n in jobs if n.startswith("adapt-faces-1shot-ls"))
    assert jobs.pop(scoring)[:2] == ("cpu", False)
    assert_only_training_had_gpus(jobs)
    assert_only_training_had_gpus(accounted(slurm, checkouts["generic"]))


@pytest.mark.skipif(shutil.which("nvidia-smi") is not None, reason="needs a machine without a GPU")
def test_a_job_that_cannot_use_its_gpu_fails_at_once_and_stops_no_other(slurm, checkout):
    checkout.prefix = slurm
    config = SINE | CLUSTER | {"tasml": {"datasets": ["glyphs"]}, "tasml_rate": {"bank": [32, 64], "targets": 5}}
    profile = ("--profile", "workflow/profiles/slurm", *FAST)
    checkout.snakemake("lava_sine", "tasml_rate", *profile, config=config, succeeds=False)
    assert "should run on a GPU, but torch" in next(checkout.folder.glob("results/logs/meta_train-*")).read_text()
    assert checkout.table("tasml_rate")["mean"].notna().all()


def test_the_gpu_profile_gives_concurrent_jobs_different_cards(checkout):
    # Each job waits until both have a card.
    meeting = """
import time
def use_device(name, threads=1):
    if name == "cuda":
        Path("card-" + os.environ["CUDA_VISIBLE_DEVICES"]).touch()
        deadline = time.time() + 60
        while len(list(Path().glob("card-*"))) < 2 and time.time() < deadline:
            time.sleep(0.1)
    return torch.device("cpu")
"""
    checkout.append("training/hardware.py", meeting)
    checkout.environment["CUDA_VISIBLE_DEVICES"] = "3,5"
    config = {"lava": SINE["lava"] | {"datasets": ["polynomial", "mixture"]}}
    checkout.metarepro("results/mine/tables/lava_regression.csv", "--profile", "gpu", "--cores", "2", config=config)
    assert sorted(path.name for path in checkout.folder.glob("card-*")) == ["card-3", "card-5"]


def test_a_retry_asks_for_more_time_up_to_the_limit():
    minutes = [minutes_to_ask(9, attempt, max_hours=1) for attempt in (1, 2, 3)]
    assert minutes[0] < minutes[1] < minutes[2] == 60


@pytest.mark.parametrize(
    ("programs", "reply", "queue", "flags"),
    [
        (
            ["qsub", "qstat"],
            "4711.server",
            "4711.server name",
            "select=1:ncpus=1:mem=3000mb:ngpus=1 -l walltime=01:30:00",
        ),
        (["qsub", "qstat", "qconf"], "4711", "  4711 0.5 name", "-l h_rt=01:30:00,mem_free=3000M,gpu=1 -P a b -q fast"),
        (["bsub", "bjobs"], "Job <4711> is submitted.", "4711 me RUN", "rusage[mem=3000MB] -gpu num=1 -P a b -q fast"),
    ],
)
def test_the_generic_profile_speaks_to_mock_schedulers(tmp_path, monkeypatch, programs, reply, queue, flags):
    monkeypatch.chdir(tmp_path)
    scripts = dict.fromkeys(programs, f"echo '{queue}'") | {programs[0]: f"echo \"$@\" >asked; echo '{reply}'"}
    write_files(tmp_path, {name: f"#!/bin/sh\n{text}\n".encode() for name, text in scripts.items()})
    for name in programs:
        Path(name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    needs = {"mem_mb": 3000, "runtime": 90, "gpu": 1, "slurm_account": "a b", "slurm_partition": "fast"}
    job = {"rule": "adapt", "wildcards": {"job": "adapt-0"}, "threads": 1, "resources": needs}
    Path("job.sh").write_text(f"#!/bin/sh\n# properties = {json.dumps(job)}\n")
    assert schedulers.submit("job.sh") == "4711" and flags in Path("asked").read_text()
    assert [schedulers.status(number) for number in ("4711", "471")] == ["running", "success"]
    Path(programs[1]).write_text("#!/bin/sh\nexit 1\n")
    assert schedulers.status("471") == "running", "an unreachable scheduler has not lost the job"
