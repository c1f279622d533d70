"""Results that outlive their workflow: killed, copied home, made stale, and pruned."""

import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pandas as pd
import pytest
from builders import forget_code
from checkouts import REDRAW, TINY_LAVA, Checkout
from own_data import built, planned
from servers import beijing_archive

import metarepro
from metarepro.commands import harmless
from metarepro.errors import InputError
from metarepro.planning.reasons import code_notice
from metarepro.store.revisions import REVISIONS

SINE = TINY_LAVA | {"datasets": ["sine"], "methods": ["cavia"]}


def test_after_snakemake_is_killed_the_documented_command_resumes(checkout):
    config = {"lava": SINE | {"steps": 1500}}
    checkout.environment["METAREPRO_CHECKPOINT_SECONDS"] = "0.2"
    table = "results/mine/tables/lava_sine.csv"
    process = checkout.start(checkout.command("-m", "snakemake", "-c1", table, config=config), start_new_session=True)
    while not list(checkout.folder.glob("results/runs/*/checkpoint")):
        assert process.poll() is None
        time.sleep(0.05)
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert "interrupted; resumes" in checkout.metarepro("plan", "lava_sine", config=config)

    checkout.metarepro("resume", "--cores", "1", table, config=config)
    assert "resuming from a checkpoint" in next(checkout.folder.glob("results/logs/meta_train-*")).read_text()
    assert checkout.table("lava_sine")["mean"].notna().all()
    assert not list(checkout.folder.glob("results/runs/*/checkpoint"))


def test_results_copied_home_redraw_and_take_a_new_method(checkout, tmp_path):
    (checkout.folder / "air.zip").write_bytes(beijing_archive())
    config = {"datasets": {"air_quality": {"path": "air.zip"}}, "lava": TINY_LAVA | {"methods": ["cavia"]}}
    checkout.snakemake("lava_regression", config=config)
    record = json.loads(next(checkout.folder.glob("results/runs/score-*/run.json")).read_text())
    assert len(record["data"]) == 1 and record["device"].startswith("cpu") and record["versions"]["torch"]

    home = Checkout(tmp_path / "home")
    shutil.copytree(checkout.folder / "results/runs", home.folder / "results/runs", copy_function=shutil.copy)
    assert home.rules_run("lava_regression", config=config) == REDRAW
    pd.testing.assert_frame_equal(home.table("lava_regression"), checkout.table("lava_regression"))
    before = home.finished()
    config["lava"]["methods"].append("ridge")
    home.snakemake("lava_regression", config=config)
    assert home.table("lava_regression")["method"].tolist() == ["cavia", "ridge", "no_adaptation"]
    assert all("ridge" in name for name in home.finished().keys() - before)


def test_stale_runs_are_reused_and_marked_and_then_pruned(checkout):
    config = {"lava": SINE | {"methods": ["cavia", "ridge"]}}
    checkout.snakemake("lava_sine", config=config)
    table, finished = checkout.table("lava_sine"), checkout.finished()
    assert "Every run is finished" in checkout.metarepro("plan", "lava_sine", config=config)

    checkout.append("learners/ridge.py", "EDITED = 1\n")
    assert re.search(r"meta_train +1 .* the code changed", checkout.metarepro("plan", "lava_sine", config=config))
    checkout.snakemake("lava_sine", config=config | {"reuse_stale": True})
    reused = checkout.table("lava_sine")
    assert checkout.finished() == finished and reused["mean"].equals(table["mean"])
    assert reused["note"].str.contains("Stale").tolist() == [False, True]
    assert "0 runs" in checkout.metarepro("prune", "mine.yaml")

    listing = checkout.metarepro("prune", config=config)
    assert listing.count("ridge") == 2 and "Nothing was removed" in listing and checkout.finished() == finished
    assert "Removed 2 runs" in checkout.metarepro("prune", "--yes", "mine.yaml")
    assert checkout.finished() == {name: stamp for name, stamp in finished.items() if "cavia" in name}


def test_prune_needs_configs_that_it_can_read(checkout):
    assert "name every config" in checkout.metarepro("prune", "--yes", succeeds=False)
    assert "Cannot read nowhere.yaml" in checkout.metarepro("prune", "--yes", "nowhere.yaml", succeeds=False)


def test_an_edit_is_announced_with_its_cost_and_can_be_declared_harmless(checkout):
    config = {"lava": SINE | {"methods": ["cavia", "ridge"]}}
    checkout.snakemake("lava_sine", config=config)
    finished = checkout.finished().keys()
    checkout.append("training/hardware.py", "EDITED = 1\n")
    checkout.append("learners/ridge.py", "EDITED = 1\n")
    before_the_jobs = checkout.snakemake("-n", "lava_sine", config=config).split("Job stats")[0]
    assert re.search(r"4 finished runs must be made again. They took [\d.]+ hours", before_the_jobs)
    assert "metarepro harmless src/metarepro/learners/ridge.py src/metarepro/training/hardware.py" in before_the_jobs

    assert "Kept 2 runs" in checkout.metarepro("harmless", "src/metarepro/training/hardware.py", config=config)
    checkout.snakemake("lava_sine", config=config)
    assert [name.split("-")[2] for name in checkout.finished().keys() - finished] == ["ridge", "ridge"]


def test_harmless_asks_which_version_was_edited_if_several_made_runs(source):
    config = {"name": "mine", "lava": SINE | {"methods": ["ridge"]}}
    Path("mine.yaml").write_text(json.dumps(config))
    ridge, first = source / "learners/ridge.py", built(config, "lava_sine").cells["lava_sine"][0].runs[0].name
    released = ridge.read_text()
    ridge.write_text(released + "HARMFUL = 1\n")
    forget_code()
    built(config, "lava_sine")
    ridge.write_text(released + "HARMLESS = 1\n")
    forget_code()
    with pytest.raises(InputError, match="several versions of metarepro/learners/ridge.py: released"):
        harmless.main([str(ridge), "--configfile", "mine.yaml"])
    harmless.main([str(ridge), "--since", "released", "--configfile", "mine.yaml"])
    assert planned(config).cells["lava_sine"][0].runs[0].name == first


def test_a_revision_is_announced_and_cannot_be_declared_harmless(source, monkeypatch):
    Path("mine.yaml").write_text(json.dumps(config := {"name": "mine", "lava": SINE}))
    built(config, "lava_sine")
    monkeypatch.setitem(REVISIONS, "score", 99)
    plan = planned(config)
    assert code_notice(plan.store, plan.pending.values())[1:] == [
        "This release changes the numbers of score: see the changelog."
    ]
    with pytest.raises(InputError, match="No finished run"):
        harmless.main([str(source / "stages/lava/score.py"), "--configfile", "mine.yaml"])


def test_prune_shows_the_time_and_keeps_the_runs_of_other_configs(checkout, monkeypatch):
    monkeypatch.chdir(checkout.folder)
    checkout.snakemake("lava_sine", config={"name": "theirs", "lava": SINE})
    checkout.snakemake("-n", "lava_sine", config={"name": "theirs", "lava": SINE | {"steps": 9}})
    metarepro.train({"name": "notebook", "lava": SINE | {"methods": ["ridge"]}}, "sine", "ridge", 5)
    kept = checkout.finished()
    built({"lava": SINE | {"methods": ["lava"]}}, "lava_sine")
    (path,) = Path("results/runs").glob("meta_train-sine-lava-*/run.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {"seconds": 9000}))
    output = checkout.metarepro("prune", "--yes", "quick")
    assert "2.50 h" in output and "took 2.5 hours" in output and "Keeping 2 more runs for results/theirs" in output
    assert checkout.finished() == kept


def test_nothing_old_looks_current(checkout, monkeypatch):
    monkeypatch.chdir(checkout.folder)
    lava = TINY_LAVA | {"datasets": ["mixture"], "methods": ["cavia", "ridge"], "seeds": 1}
    sweeps = {"rates": {"of": "lava_regression", "methods": ["ridge"], "vary": {"lava.rate": [1e-3]}}}

    def files(folder="results/mine"):
        return {path.name for path in Path(folder).glob("[!.o]*/*")} | {
            path.name for path in Path(folder).glob("*.html")
        }

    checkout.snakemake("all", config={"lava": lava, "sweeps": sweeps})
    everything, ridge = files(), Path("results/mine/models/mixture-ridge-5shot.safetensors")
    content = ridge.read_bytes()
    other = metarepro.train({"name": "mine", "lava": lava | {"steps": 9}}, "mixture", "ridge", 5)
    assert other.path.read_bytes() != content == ridge.read_bytes()
    shutil.rmtree(other.path.parent)

    config = {"lava": lava | {"methods": ["ridge"]}}
    checkout.snakemake("-n", "all", config=config)
    assert files() == everything
    checkout.snakemake("results/mine/tables/lava_regression.csv", config=config)
    table = {"lava_regression.csv", "lava_regression.scores.parquet"}
    assert files() == table | {ridge.name, "mixture-no_adaptation-5shot.safetensors"}
    assert files("results/mine/outdated") == everything - files() | table
