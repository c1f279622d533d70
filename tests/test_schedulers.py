"""What jobs ask for, and what becomes of them, on mock schedulers. `test_clusters.py` has the real Slurm."""

import json
from pathlib import Path

import pytest
from builders import ROOT, put_on_path

from metarepro.cluster import generic
from metarepro.cluster.slurm_states import mended
from metarepro.errors import InputError
from metarepro.jobs.needs import needs
from metarepro.planning.plan import Plan
from metarepro.planning.schedule import Schedule

# The programs that submit, list and cancel, then any others; the reply to a submission; and a line of the queue.
MOCKS = {
    "pbs": (["qsub", "qstat", "qdel"], "4711.server", "{}.server me fast adapt -- 1 1 3000mb 01:30 {} --"),
    "sge": (["qsub", "qstat", "qdel", "qconf"], "4711", "  {} 0.5 adapt me {} 01/04/2027 10:00:00 1"),
    "lsf": (["bsub", "bjobs", "bkill"], "Job <4711> is submitted.", "{} me {} fast login - adapt Jan 4 10:00"),
    "slurm": (["sbatch", "squeue", "scancel", "bsub", "bjobs", "qsub", "qstat"], "4711;cluster", "{} {}"),
}


@pytest.fixture
def scheduler(tmp_path, monkeypatch):
    """Each program notes its arguments in a file of its name."""
    monkeypatch.chdir(tmp_path)

    def install(kind, states, details="", queue_status=0):
        names, reply, line = MOCKS[kind]
        queue = "\n".join(["10.0.0.1:", "JOBID STATE", *(line.format(*job) for job in states.items())])
        answers = {
            names[0]: f"echo '{reply}'",
            names[1]: f"case $1 in -f|-j) echo '{details}';; *) echo '{queue}';; esac; exit {queue_status}",
        }
        put_on_path(tmp_path, monkeypatch, {name: f'echo "$@" >>{name}; {answers.get(name, "")}' for name in names})
        return [Path(name) for name in names[:3]]

    return install


def submit(**resources):
    resources = {"mem_mb": 3000, "runtime": 90, "gpu": 1, "slurm_account": "a b", "slurm_partition": "fast"} | resources
    job = {"rule": "adapt", "wildcards": {"job": "adapt-0"}, "threads": 1, "resources": resources}
    Path("job.sh").write_text(f"#!/bin/sh\n# properties = {json.dumps(job)}\n")
    return generic.submit("job.sh")


@pytest.mark.parametrize(
    ("kind", "usual", "own"),
    [
        ("pbs", "select=1:ncpus=1:mem=3000mb:ngpus=1 -l walltime=01:30:00", "mem=3000mb:GRES:FEATURE -l"),
        ("sge", "-l h_rt=01:30:00,mem_free=3000M,gpu=1 -P a b -q fast", "mem_free=3000M,GRES,FEATURE -P"),
        (
            "lsf",
            "[mem=3000MB] -gpu num=1 -P a b -q fast",
            "[FEATURE] span[hosts=1] rusage[mem=3000MB] -gpu GRES",
        ),
        ("slurm", "-t 90 --gpus 1 -A a b -p fast", "-t 90 --gres GRES -A a b -p fast -C FEATURE"),
    ],
)
def test_every_key_reaches_the_scheduler_or_is_refused(scheduler, kind, usual, own):
    asked, *_ = scheduler(kind, {})
    assert submit() == submit(gres="GRES", constraint="FEATURE", slurm_extra="-x 'y z'") == "4711"
    first, second = asked.read_text().splitlines()
    assert usual in first and own in second and second.endswith(" -x y z")
    if kind != "slurm":
        with pytest.raises(InputError, match="Only Slurm has a `cluster.qos`"):
            submit(qos="long")


@pytest.mark.parametrize(
    ("kind", "state", "details", "expected"),
    [
        ("pbs", "Q", "", "running"),
        ("pbs", "C", "", "success"),
        ("pbs", "H", "Hold_Types = u", "running"),
        (
            "pbs",
            "H",
            "Hold_Types = s\n comment = job held, too many failed attempts to run",
            "too many failed attempts",
        ),
        ("sge", "hqw", "", "running"),
        ("sge", "Eqw", "error reason    1:      no such directory", "Eqw: no such directory"),
        ("lsf", "SSUSP", "", "running"),
        ("lsf", "ZOMBI", "", "lost its host"),
        ("slurm", "PENDING cpu JobHeldUser", "", "running"),
        ("slurm", "PENDING short,long PartitionTimeLimit", "", "running"),
        ("slurm", "PENDING cpu launch failed requeued held", "", "launch failed"),
        ("slurm", "NODE_FAIL cpu NodeDown", "", "NODE_FAIL"),
    ],
)
def test_a_job_that_will_never_finish_is_cancelled_with_the_reason(scheduler, capsys, kind, state, details, expected):
    *_, cancelled = scheduler(kind, {4711: state}, details)
    assert generic.status("471") == "success" and not cancelled.exists()
    if expected in ("running", "success"):
        assert generic.status("4711") == expected and not cancelled.exists()
    else:
        assert generic.status("4711") == "failed" and cancelled.read_text() == "4711\n"
        assert expected in capsys.readouterr().err


def test_jobs_share_a_listing_of_the_queue_unless_it_is_old_or_from_before_a_submission(scheduler, monkeypatch):
    monkeypatch.setattr(generic, "SECONDS_A_LISTING_LASTS", 3600)
    _, listings, _ = scheduler("sge", dict.fromkeys(range(50), "r"))
    assert [generic.status(str(number)) for number in range(100)] == ["running"] * 50 + ["success"] * 50
    assert len(listings.read_text().splitlines()) == 1
    scheduler("sge", {4711: "qw"})
    assert generic.status(submit()) == "running"
    monkeypatch.setattr(generic, "SECONDS_A_LISTING_LASTS", 0)
    scheduler("sge", {}, queue_status=1)
    assert generic.status("4711") == "running", "an unreachable scheduler has not lost the job"
    scheduler("sge", {})
    assert generic.status("4711") == "success"


def test_slurms_controller_outranks_its_accounts_which_still_count_for_jobs_that_it_has_forgotten(scheduler):
    *_, cancelled = scheduler("slurm", {1: "PENDING cpu BeginTime", 5: "COMPLETED cpu None"})
    accounted, warnings = {"1": "PREEMPTED", "2": "PREEMPTED", "3": "CANCELLED by 1000", "4": "COMPLETED"}, []
    states = mended(accounted, "name", lambda line: warnings.append(line))
    assert states == {"1": "RUNNING", "2": "FAILED", "3": "FAILED", "4": "COMPLETED", "5": "COMPLETED"}
    assert len(warnings) == 2 and not cancelled.exists()
    scheduler("slurm", {}, queue_status=1)
    assert mended(accounted, "name", print) == accounted | {"3": "CANCELLED"}


@pytest.mark.parametrize("device", ["auto", "cpu"])
def test_gres_and_the_constraint_are_for_jobs_on_gpus_and_without_those_the_constraint_is_for_all(scheduler, device):
    cluster = {"gres": "gpu:a100:1", "constraint": "ampere", "extra": "--a=$(b) 'c d'"}
    plan = Plan({"name": "a", "device": device, "cluster": cluster, "lava": {"datasets": ["sine"]}}, ROOT / "config")
    for job in Schedule(plan, ["lava_sine"], None, "scheduler", "x").jobs.values():
        asked, on_gpu = needs(job, 1, plan.config, None, 10**6), device == "auto" and job.rule == "meta_train"
        assert (asked["gpu"], asked["gres"]) == (0, "gpu:a100:1" if on_gpu else None)
        assert asked["constraint"] == ("ampere" if on_gpu or device == "cpu" else None)
        assert asked["slurm_extra"] == "'--a=$(b)' 'c d'"
        assert needs(job, 1, plan.config, 2, 10**6)["gpu"] == on_gpu, "one machine's cards are still counted"
