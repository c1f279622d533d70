"""The workflow as a Snakemake user reads it, and how its runs are packed into jobs."""

import re

import pytest
import yaml
from builders import ROOT
from checkouts import TINY_LAVA
from hypothesis import given
from hypothesis import strategies as st
from own_data import SHOPS, shops

from metarepro.config.loading import merged, read_preset
from metarepro.planning.plan import Plan
from metarepro.planning.schedule import Schedule, packed
from metarepro.store.runs import Run
from metarepro.targets.catalogue import TARGETS

WITHOUT_TORCH = {"download", "prepare", "check_classes", "simulate", "centre", "choose"}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan_of(preset, **changes):
    return Plan(merged(read_preset(preset, ROOT / "config"), changes), ROOT / "config")


def rule_graph(checkout, *arguments):
    dot = checkout.snakemake("all", "--rulegraph", "dot", *arguments)
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', dot))
    return {(names[first], names[second]) for first, second in re.findall(r"(\d+) -> (\d+)", dot)}


def test_every_rule_says_what_it_does_and_every_stage_has_a_rule_and_a_script(checkout):
    listed = dict(re.findall(r"^(\w+)(?: \(|\n +| *$)(.*)", checkout.snakemake("--list-rules"), re.MULTILINE))
    stages, waiting = {}, [Run]
    while waiting:
        waiting += (kind := waiting.pop()).__subclasses__()
        stages |= {kind.stage: kind.module} if hasattr(kind, "stage") else {}
    assert all(len(listed[name]) > 10 for name in [*stages, *TARGETS, "ablate", "figure", "all"])
    for stage, module in stages.items():
        assert f"from {module} import" in (ROOT / f"workflow/scripts/{stage}.py").read_text()


def test_each_rule_declares_all_that_its_runs_read(checkout, monkeypatch):
    monkeypatch.chdir(checkout.folder)
    shops().to_csv("shops.csv")
    changes = {
        "datasets": {"shops": SHOPS},
        "lava": {"datasets": ["sine", "shops", "polynomial", "mass_spring"]},
        "tasml": {"datasets": ["cifar_fs", "leo_mini"], "shots": [5]},
        "tasml_learners": {"datasets": ["leo_mini", "shops", "mass_spring"]},
    }
    for features in ({}, {"backbone": "a/b", "revision": "0" * 40}):
        (checkout.folder / "more.yaml").write_text(yaml.safe_dump(changes | {"features": features}))
        work = plan_of("laptop", **changes, features=features).pending.values()
        needed = {(earlier.stage, run.stage) for run in work for earlier in run.upstream}
        assert needed <= rule_graph(checkout, "--configfile", "config/laptop.yaml", "more.yaml")


def test_the_readmes_rule_graph_is_the_real_one(checkout):
    real = rule_graph(checkout, "--configfile", "config/laptop.yaml")
    drawn = set(re.findall(r"<title>(\d+)&#45;&gt;(\w+)</title>", (ROOT / "docs/rulegraph.svg").read_text()))
    names = dict(
        re.findall(r"<title>(\d+)</title>.*?>(\w+)</text>", (ROOT / "docs/rulegraph.svg").read_text(), re.DOTALL)
    )

    def reach(edges):
        while more := {(a, d) for a, b in edges for c, d in edges if b == c} - edges:
            edges = edges | more
        return edges

    assert reach({(names[a], names[b]) for a, b in drawn}) == reach(real), "Run `make rulegraph`."


def test_the_paper_preset_takes_at_most_150_submissions_and_only_training_asks_for_a_gpu():
    jobs = Schedule(plan := plan_of("paper"), ["all"], None, "scheduler", "x").jobs.values()
    assert sorted(run.name for job in jobs for run in job.runs) == sorted(plan.pending)
    assert len([job for job in jobs if job.rule not in ("download", "check_classes", "choose", "save_models")]) <= 150
    assert all(len({run.uses_gpu() for run in job.runs}) == 1 for job in jobs)


def test_the_default_preset_starts_torch_at_most_45_times():
    jobs = Schedule(plan_of("quick"), ["all"], 2, "any", "x").jobs.values()
    assert len([job for job in jobs if job.rule not in WITHOUT_TORCH]) <= 45


@pytest.mark.parametrize("asked", ["tasml_kernels", "results/quick/tables/tasml_kernels.csv", "a_rule_of_my_own"])
def test_a_target_waits_only_for_what_it_needs(asked):
    plan = plan_of("quick")
    schedule, needed = Schedule(plan, [asked], 2, "any", "x"), plan.work_for(["tasml_kernels"])
    assert {run for job in {schedule.job_of[run.name] for run in needed} for run in job.runs} == set(needed)


@given(st.lists(st.integers(0, 30), max_size=20), st.integers(1, 40))
def test_packing_keeps_every_run_and_only_a_lone_one_passes_the_limit(seconds, limit):
    jobs = packed(list(range(len(seconds))), dict(enumerate(seconds)), limit)
    assert sorted(run for job in jobs for run in job) == list(range(len(seconds)))
    assert all(len(job) == 1 or sum(seconds[run] for run in job) <= limit for job in jobs)


def test_a_setting_typed_into_a_rule_is_refused_since_no_key_would_know(checkout):
    rules = checkout.folder / "workflow/rules/lava.smk"
    rules.write_text(rules.read_text().replace('steps=setting("steps")', "steps=7"))
    config = {"lava": TINY_LAVA | {"datasets": ["sine"], "methods": ["lava"]}}
    assert "only shows `steps`" in checkout.snakemake("lava_sine", config=config, succeeds=False)
