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
from builders import ROOT, clustered_embeddings, write_files
from checkouts import TINY_IMAGES, TINY_LAVA, TINY_TASML, Checkout
from servers import leo_files, mini_imagenet_pickles, omnipush_files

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
TRAINING = ("meta_train", "pretrain", "adapt", "score_images", "time_steps")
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
    # Scoring a learner without TASML trains nothing.
    only_scores = r"adapt.*shot-(ls|raw|centroid|logistic|protonet)\b"
    trains = {name: name.startswith(TRAINING) and not re.match(only_scores, name) for name in jobs}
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
        time.sleep(1)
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


def paper_on_toy_budgets(folder):
    """Changes to the paper preset that keep its targets, methods, shots and data sets, but one LEO set for two."""
    data = write_files(folder, leo_files(width=16) | omnipush_files() | mini_imagenet_pickles())
    candidates = [{"nearest": True}, {"centre": True}]
    timing = {"inner_steps": [1, 2], "steps": 2, "seeds": 2}
    return {
        "datasets": {name: {"path": str(data)} for name in ("leo_mini", "omnipush", "mini_imagenet")},
        "tasml": TINY_TASML | {"datasets": ["leo_mini"], "shots": [1, 5], "queries": 2, "candidates": candidates},
        "tasml_random_init": {"steps": 2, "top_m": 10},
        "tasml_top_m": {"top_m": [10, 40]},
        "tasml_rate": {"bank": [32, 64], "seeds": 2, "targets": 5},
        "lava": TINY_LAVA | {"shots": [5, 10, 20], "pool_tasks": 20},
        "lava_noise": {"support": [5, 10], "tasks": 5},
        "lava_variance": {"tasks": 3, "resamples": 4},
        "lava_images": TINY_IMAGES | {"shots": [1, 5], "steps": 1, "batch": 1, "test_tasks": 2},
        "lava_time_degree": timing | {"degrees": [1, 3]},
        "lava_time_support": timing,
    }


@pytest.mark.skipif(not os.environ.get("METAREPRO_TEST_LONG"), reason="takes a quarter of an hour: METAREPRO_TEST_LONG")
def test_the_paper_presets_shape_runs_on_slurm_and_resumes_after_a_kill(slurm, checkout, tmp_path):
    checkout.prefix = slurm
    checkout.append("training/hardware.py", ON_PRETEND_GPUS)
    config = paper_on_toy_budgets(tmp_path / "data") | {"cluster": CLUSTER["cluster"] | MORE_KEYS}
    files = {"config": config, "base": ["config/paper.yaml"]}
    arguments = ("all", "--profile", "workflow/profiles/slurm", "--jobs", "2")
    arguments += ("--slurm-init-seconds-before-status-checks", "1")
    first = checkout.start(checkout.command("-m", "snakemake", *arguments, **files), stdout=subprocess.DEVNULL)
    try:
        until(lambda: any(name.startswith(TRAINING) for name in checkout.finished()))
    finally:
        first.kill()
    before = checkout.finished()
    checkout.metarepro("resume", *arguments, **files)
    assert before.items() < checkout.finished().items() and (checkout.folder / "results/mine/report.html").exists()
    submitted = subprocess.check_output([*slurm, "sacct", "-XnP", "--format=WorkDir"], text=True)
    assert submitted.count(str(checkout.folder)) <= 150
    assert_only_training_had_gpus(accounted(slurm, checkout))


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
