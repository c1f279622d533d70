"""Results that outlive their workflow: killed, copied home, made stale, and pruned."""

import json
import os
import re
import shutil
import signal
import time

import pandas as pd
from checkouts import REDRAW, TINY_LAVA, Checkout
from servers import beijing_archive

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
