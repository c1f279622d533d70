"""The shipped profiles: on a real one-node Slurm with two pretend GPUs, and on one machine."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import ROOT, clustered_embeddings
from checkouts import TINY_LAVA, TINY_TASML, Checkout

from metarepro.jobs.needs import minutes_to_ask

SLURM = ROOT / "tests/local-slurm.sh"
SINE = {"lava": TINY_LAVA | {"datasets": ["sine"], "methods": ["lava"]}}
CLUSTER = {"cluster": {"account": "root", "partition": "cpu", "gpu_partition": "gpu"}}
MORE_KEYS = {"gres": "gpu:fake:1", "qos": "long", "constraint": "ampere", "extra": "--nice=7 --mail-user='a; $b'"}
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
    """(partition, whether it had a GPU, QOS, constraint, command) of the checkout's jobs, by each run they made."""
    columns = "--format=WorkDir,Partition,AllocTRES,QOS,Constraints,SubmitLine"
    lines = subprocess.check_output([*slurm, "sacct", "-XnP", columns], text=True).splitlines()
    jobs = [line.split("|", 5) for line in lines if line.startswith(str(checkout.folder))]
    return {
        Path(run).name: (queue, "gres/gpu=1" in given, qos, constraint, command)
        for _, queue, given, qos, constraint, command in jobs
        for receipt in checkout.folder.glob("results/jobs/*/*.txt")
        if re.search(rf"{receipt.stem}(\.log|/%j)", command)
        for run in receipt.read_text().split()
    }


def assert_only_training_had_gpus(jobs):
    trains = {name: name.startswith(("meta_train", "pretrain", "adapt")) for name in jobs}
    assert set(trains.values()) == {True, False}
    for name, (*place, command) in jobs.items():
        assert place == (["gpu", True, "long", "ampere"] if trains[name] else ["cpu", False, "long", ""]), name
        assert "--gpus" not in command and "--nice=7 --mail-user=a; $b" in command


def test_slurm_and_the_generic_profile_give_a_local_runs_tables(slurm, tmp_path):
    rows = clustered_embeddings(32)
    np.savez(tmp_path / "faces.npz", x=np.concatenate(rows), y=np.repeat(range(32), list(map(len, rows))))
    config = SINE | CLUSTER | {"datasets": {"faces": {"kind": "embeddings", "path": str(tmp_path / "faces.npz")}}}
    config["tasml"], config["cluster"] = TINY_TASML, config["cluster"] | MORE_KEYS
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


def until(condition):
    for _ in range(600):
        if found := condition():
            return found
        time.sleep(0.2)
    raise TimeoutError


def test_no_profile_waits_for_a_job_that_will_never_finish_and_both_wait_for_a_requeued_one(slurm, checkout):
    rules = [
        f'rule {name}:\n  output: "{name}"\n  resources: slurm_partition="{partition}", runtime={minutes}, '
        'slurm_account="root", mem_mb=100\n  shell: "sleep 600"\n'
        for name, partition, minutes in [
            ("preempted", "scavenger", 20),
            ("requeued", "patient", 20),
            ("too_long", "cpu", 2000),
        ]
    ]
    (checkout.folder / "Snakefile").write_text('include: "workflow/rules/common/slurm.smk"\n' + "".join(rules))
    checkout.prefix, log = slurm, checkout.folder / "log"

    def ask(*command):
        return subprocess.check_output([*slurm, *command], text=True).strip()

    def numbers(state):
        lines = ask("squeue", "--noheader", f"--states={state}", "--format=%k %i").splitlines()
        return dict(line.removeprefix("rule_").split() for line in lines)

    def generic_status(number):
        return checkout.python("-m", "metarepro.cluster.generic", "status", number).split()[-1]

    profile = ("--profile", "workflow/profiles/slurm", *FAST, "--slurm-init-seconds-before-status-checks", "1")
    with log.open("w") as output:
        command = checkout.command("-m", "snakemake", "preempted", "requeued", "too_long", *profile)
        snakemake = checkout.start(command, stdout=output)
    try:
        jobs = until(lambda: len(running := numbers("RUNNING")) == 2 and running)
        ask("srun", "--partition=urgent", "--cpus-per-task=16", "true")
        until(lambda: f"job {jobs['preempted']} will not finish: its state is PREEMPTED" in log.read_text())
        until(lambda: "PartitionTimeLimit" in log.read_text())
        assert [generic_status(jobs[name]) for name in ("preempted", "requeued")] == ["failed", "running"]
        assert numbers("PENDING,RUNNING") == {"requeued": jobs["requeued"]} and snakemake.poll() is None
        ask("scancel", jobs["requeued"])
        assert snakemake.wait(120) == 1 and "its state is CANCELLED" in log.read_text()
    finally:
        snakemake.kill()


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
