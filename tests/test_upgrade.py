"""What a released version stored opens with the present code, and is not trained again."""

import json
import shutil
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from builders import ROOT, forget_code
from checkouts import REDRAW
from frozen_predictions import predictions
from own_data import built, built_table, planned

import metarepro
from metarepro.commands import harmless, prune
from metarepro.errors import InputError
from metarepro.planning.reasons import code_notice
from metarepro.store.index import Store
from metarepro.store.pins import pinned_commit
from metarepro.upgrading.format_1 import migrate

# The changelog lists each.
CHANGED_ON_PURPOSE = {"platipus"}
REWEIGHTED = "mass_spring"
NO_TRAINING = {"save_models", "fit_baseline", "score_table"}


def unpacked(name, folder=Path()):
    with tarfile.open(ROOT / f"tests/frozen/37cbdfd-{name}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return yaml.safe_load((folder / f"{name}.yaml").read_bytes())


@pytest.fixture(autouse=True)
def own_plugin(source):
    yield
    sys.modules.pop("frozen_method", None)


def to_make(config):
    return {name for name, run in planned(config).pending.items() if run.stage not in NO_TRAINING}


def assert_predictions_are_as_frozen():
    for name, wanted in json.loads(Path("predictions.json").read_bytes()).items():
        found = predictions(Path("results/own/models", name))
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("name", ["quick", "own"])
def test_no_stored_run_is_made_again_and_every_table_has_its_numbers(name):
    config = unpacked(name)
    assert {run.split("-")[2] for run in to_make(config)} <= CHANGED_ON_PURPOSE
    config["lava"]["methods"] = [method for method in config["lava"]["methods"] if method not in CHANGED_ON_PURPOSE]
    for path in Path("results", name, "tables").glob("*.csv"):
        ours, theirs = built_table(config, path.stem).reset_index(), pd.read_csv(path)
        theirs = theirs[~theirs["method"].isin(CHANGED_ON_PURPOSE)].reset_index()
        for column in ("mean", "gain", "n", "steps"):
            rows = (ours["dataset"] != REWEIGHTED) | (column != "mean")
            np.testing.assert_allclose(
                ours[column][rows], theirs[column][rows], rtol=1e-5, err_msg=f"{path.stem}: {column}"
            )


def test_the_mean_of_a_simulation_comes_from_the_same_scores_and_now_agrees_with_the_released_gain():
    config = unpacked("quick")
    ours, theirs = (
        table.reset_index().set_index(["dataset", "method"]).loc[REWEIGHTED]
        for table in (built_table(config, "lava_regression"), pd.read_csv("results/quick/tables/lava_regression.csv"))
    )
    for method in theirs.index:
        (path,) = Path("results/runs").glob(f"score-{REWEIGHTED}-{method}-*/scores.csv")
        scores = pd.read_csv(path)
        over_episodes, over_systems = scores["value"].mean(), scores.groupby(["seed", "task"])["value"].mean().mean()
        assert [theirs["mean"][method], ours["mean"][method]] == pytest.approx([over_episodes, over_systems], rel=1e-5)
    gains = ours["mean"]["no_adaptation"] - ours["mean"].drop("no_adaptation")
    np.testing.assert_allclose(gains, theirs["gain"].dropna(), rtol=1e-5)


def test_every_model_predicts_the_same_as_it_is_and_when_it_is_saved_again():
    config = unpacked("own")
    assert_predictions_are_as_frozen()
    shutil.rmtree("results/own/models")
    built(config, "models")
    assert_predictions_are_as_frozen()


def test_an_old_classifier_says_that_it_has_no_probabilities():
    unpacked("own")
    model = metarepro.load(next(Path("results/own/models").glob("*-raw-*")))
    with pytest.raises(InputError, match="has no calibration.*the target `models` saves it again"):
        model.adapt(np.eye(12)[:2], [0, 1]).predict_proba(np.eye(12))


def test_the_workflow_only_redraws(checkout):
    unpacked("own", checkout.folder)
    before = checkout.finished().keys()
    output = checkout.snakemake("tasml_accuracy", "-p", "--configfile", "own.yaml")
    assert {line.split()[1] for line in output.splitlines() if line.startswith("localrule")} <= {
        f"{rule}:" for rule in [*REDRAW, "tasml_accuracy"]
    }
    assert checkout.finished().keys() == before and len(list(checkout.folder.glob("results/own/models/*"))) == 18


def test_old_runs_serve_fewer_and_more_targets_and_seeds():
    config = unpacked("own")
    config["tasml"] |= {"targets": 11, "tuning_targets": 2, "methods": ["tasml"]}
    config["lava"] |= {"seeds": 3}
    trained = {name for name in to_make(config) if name.startswith(("adapt", "meta_train", "pretrain"))}
    assert trained and all("-seed2-" in name for name in trained)
    assert built_table(config, "tasml_accuracy")["n"].item() == 11


def test_a_plugins_runs_wait_for_its_config_and_an_edit_can_be_declared_harmless():
    config = unpacked("own")
    planned({"lava": {"datasets": ["sine"]}})
    with Path("frozen_method.py").open("a") as file:
        file.write("EDITED = 1\n")
    forget_code()
    plan = planned(config)
    assert to_make(config) and "harmless earlier-edits" in code_notice(plan.store, plan.pending.values())[-1]
    harmless.main(["earlier-edits", "--configfile", "own.yaml"])
    assert not to_make(config)


def test_runs_of_edited_code_are_not_taken_for_the_releases():
    config = unpacked("own")
    (path,) = Path("results/runs").glob("meta_train-conv4-maml*/run.json")
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"code": "0" * 64}))
    assert {name.split("-")[0] for name in to_make(config)} == {"meta_train", "score_images"}


@pytest.mark.parametrize(
    ("pattern", "keep"),
    [("score-lines-lava*/scores.csv", 41), ("adapt-2shot-shard0-*/scores.csv", 5), ("meta_train-ls-*/params-0*", 0)],
)
def test_damage_from_before_the_upgrade_is_noticed(pattern, keep):
    config = unpacked("own")
    for path in (paths := list(Path("results/runs").glob(pattern))):
        path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:keep]) or path.read_bytes()[:-9])
    store = planned(config).store
    assert paths and all(store.records[path.parent.name].damage for path in paths)


def test_an_old_model_that_is_half_zeros_is_refused():
    unpacked("own")
    for path in Path("results/own/models").glob("*-3shot.safetensors"):
        content = path.read_bytes()
        start = (8 + int.from_bytes(content[:8], "little") + len(content)) // 2
        path.write_bytes(content[:start].ljust(len(content), b"\0"))
        with pytest.raises(InputError, match="is not a whole metarepro model"):
            metarepro.load(path, "frozen_method.py")


def test_prune_keeps_the_runs_of_an_old_config_that_it_was_not_told_about(capsys):
    config = unpacked("own")
    prune.main(["--yes", "quick"])
    assert "for results/own" in capsys.readouterr().out and not to_make(config)


def old_record(name, stage, settings, upstream=()):
    content = {"stage": stage, "settings": settings, "upstream": list(upstream), "finished": "2026", "data": []}
    (folder := Path("results/runs", name)).mkdir(parents=True)
    (folder / "run.json").write_text(json.dumps(content | {"code": "", "seconds": 1}))
    return folder


def test_a_deleted_download_orphans_nothing_and_a_hub_model_keeps_its_commit():
    plan = planned({"tasml": {"datasets": ["cifar_fs"]}})
    (prepared,) = (run for run in plan.pending.values() if run.stage == "prepare")
    # The name that 37cbdfd gave this download.
    download = "download-8dc010900366"
    old_record("cifar_fs-0", "cifar_fs", {"sources": [download]}, [download])
    notes = old_record("download_model-0", "download_model", {"name": "a/b"}) / "model/.cache/huggingface/download"
    notes.mkdir(parents=True)
    (notes / "config.json.metadata").write_text(f"{'7' * 40}\netag\n1.0\n")
    assert Store(migrate).records["cifar_fs-0"]["settings_key"] == prepared.settings_key
    assert pinned_commit("a/b", "main") == "7" * 40


def test_old_scores_get_their_classes_and_keep_their_interval_over_episodes():
    config = unpacked("own")
    for target in ("tasml_accuracy", "lava_images"):
        ours, theirs = built_table(config, target), pd.read_csv(f"results/own/tables/{target}.csv")
        np.testing.assert_allclose(ours["episode_ci95"], theirs["ci95"], rtol=1e-5)
        assert ours["ci95"].notna().all() and not np.allclose(ours["ci95"], theirs["ci95"])
