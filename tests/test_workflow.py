"""The workflow, run as a user runs it."""

import os
import re
import shutil
from importlib.util import find_spec

import pandas as pd
import pytest
from builders import ROOT, noise_image, write_files
from checkouts import REDRAW, TINY_LAVA, TINY_TASML
from servers import beijing_archive, ftp_server, http_server, leo_files, omnipush_files, zipped

from metarepro.data.readers.image_files import list_images


def test_finished_work_is_kept_and_tables_follow_the_config_and_the_code(checkout):
    def rules(*arguments, **changes):
        config = {"lava": TINY_LAVA | {"datasets": ["sine"], "methods": ["cavia", "ridge"]} | changes}
        return checkout.rules_run("lava_sine", *arguments, config=config)

    assert rules() == REDRAW | {"meta_train", "score"}
    first, finished = checkout.table("lava_sine"), checkout.finished()
    assert "100% 8/8" in next(checkout.folder.glob("results/logs/meta_train-*")).read_text()
    assert rules() == set()

    (checkout.folder / "results/mine/figures/lava_sine.pdf").unlink()
    assert rules() == {"figure"}

    checkout.append("learners/ridge.py", "# a remark\n")
    checkout.append("reporting/panels.py", "EDITED = 1\n")
    assert rules() == REDRAW - {"tabulate"}

    assert "meta_train" in rules(steps=6)
    assert (checkout.table("lava_sine")["steps"] == 6).all()
    shutil.rmtree(checkout.folder / ".snakemake")
    assert rules() == REDRAW
    pd.testing.assert_frame_equal(checkout.table("lava_sine"), first)
    assert rules("--forceall") == REDRAW

    before = checkout.finished()
    checkout.append("learners/ridge.py", "EDITED = 1\n")
    assert "meta_train" in rules()
    assert [name.split("-")[2] for name in checkout.finished().keys() - before] == ["ridge", "ridge"]
    assert checkout.finished().items() > finished.items()


def test_the_documented_plugin_gets_a_row_in_every_sine_table(checkout):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)[1]
    (checkout.folder / "my_method.py").write_text(example)
    config = {
        "plugins": ["my_method.py"],
        "lava": TINY_LAVA | {"datasets": ["sine", "lines"], "methods": ["sign_steps"]},
        "lava_noise": {"support": [5, 50], "tasks": 10},
        "lava_variance": {"tasks": 3, "resamples": 4},
    }
    checkout.snakemake(config=config)
    for target in ("lava_sine", "lava_noise", "lava_variance", "lava_sine_fits", "lava_regression"):
        assert checkout.table(target).query("method == 'sign_steps'")["mean"].notna().any()
        assert (checkout.folder / f"results/mine/figures/{target}.png").stat().st_size > 10_000


def test_the_paper_presets_tasml_targets_run_from_a_leo_archive(checkout):
    targets = [f"tasml_{name}" for name in ("accuracy", "top_m", "beta", "kernels", "random_init", "outer_loss")]
    targets += ["tasml_signature", "tasml_rate", "tasml_learners"]
    with http_server({"/embeddings.zip": (replies := [zipped(leo_files(width=48)), 404])}) as url:
        mini = {"datasets": ["leo_mini"]}
        config = {
            "datasets": dict.fromkeys(["leo_mini", "leo_tiered"], {"url": f"{url}/embeddings.zip"}),
            "tasml": TINY_TASML | {"shots": [5], "methods": ["raw", "ls", "tasml"], "candidates": [{"centre": True}]},
            "lava": TINY_LAVA,
            "tasml_top_m": mini | {"top_m": [10, 30000]},
            "tasml_beta": mini | {"beta": [[0, 1], [1, 1]]},
            "tasml_kernels": mini | {"gaussian": [50], "laplace": [], "linear": [1]},
            "tasml_random_init": mini | {"steps": 2, "top_m": 10},
            "tasml_outer_loss": mini | {"logit_scales": [10]},
            "tasml_signature": mini,
            "tasml_rate": {"bank": [32, 512], "seeds": 2, "targets": 50},
            "tasml_learners": {"regression_learners": ["lava"]},
        }
        checkout.snakemake(*targets, config=config, base=["config/paper.yaml"])
    assert replies == [404], "both data sets come from one download"
    for target in targets:
        assert checkout.table(target)["mean"].notna().all()
    accuracy = checkout.table("tasml_accuracy").set_index(["dataset", "method"])
    assert accuracy["paper"].dropna().to_dict() == {("leo_mini", "tasml"): 78.22, ("leo_tiered", "tasml"): 82.62}
    assert "steps 2 (paper: 300)" in accuracy["note"]["leo_mini", "tasml"] and (accuracy["mean"] > 40).all()
    assert checkout.table("tasml_top_m")["effective_m"].iloc[-1] < 40
    assert set(checkout.table("tasml_learners")["method"]) == {"maml", "tasml_maml", "lava", "tasml_lava"}
    rate = checkout.table("tasml_rate").set_index(["method", "bank"])["mean"]
    assert rate["tasml", 512] < rate["tasml", 32] < rate["unconditional", 512]


def test_real_cifar_images_and_a_split_file_give_tasml_accuracy(checkout, real_data):
    images = {"kind": "images", "path": str(real_data / "cifar100-100-per-class.zip"), "flip": True, "copies": "drop"}
    config = {
        "datasets": {"cifar": images | {"split": str(real_data / "cifar-fs-split.csv")}},
        "features": {"width": 16, "epochs": 3},
        "tasml": TINY_TASML
        | {
            "shots": [5],
            "targets": 12,
            "shards": 2,
            "tuning_targets": 1,
            "candidates": [{"centre": True, "nearest": True}],
        },
    }
    assert "cifar: 64 train, 16 val, 20 test classes" in checkout.snakemake("tasml_accuracy", config=config)
    table = checkout.table("tasml_accuracy").set_index("method")
    assert len(table) == 13 and (table["mean"] > 35).all() and (table["n"] == 12).all() and table["paper"].isna().all()
    assert table["gain"]["tasml"] == pytest.approx(table["mean"]["tasml"] - table["mean"]["ls"], abs=1e-3)
    config["tasml"]["shards"] = 3
    assert checkout.rules_run("tasml_accuracy", config=config) == set()

    config["tasml"] |= {"seeds": 2, "shards": 1, "methods": ["raw"]}
    checkout.snakemake("tasml_accuracy", config=config)
    assert checkout.table("tasml_accuracy")[["n", "unit"]].to_numpy().tolist() == [[2, "seeds"]]
    assert len(list(checkout.folder.glob("results/runs/train_backbone*"))) == 2


@pytest.mark.skipif(
    not (os.environ.get("METAREPRO_TEST_HUB") and find_spec("transformers")),
    reason="METAREPRO_TEST_HUB is unset, or the hub extra is missing",
)
def test_a_hub_backbone_embeds_images_and_is_flagged(checkout, real_data):
    files = [file for file in list_images(real_data / "cifar100-100-per-class.zip") if file.name.parent.name < "c"]
    chosen = {str(file.name): file.open().read() for index, file in enumerate(files) if index % 100 < 5}
    config = {
        "datasets": {"photos": {"kind": "images", "path": str(write_files(checkout.folder / "photos", chosen))}},
        "features": {"backbone": "facebook/dinov2-small"},
        "tasml": TINY_TASML | {"ways": 2, "queries": 3, "targets": 10, "methods": ["raw"]},
    }
    checkout.snakemake("tasml_accuracy", config=config)
    ((_, row),) = checkout.table("tasml_accuracy").iterrows()
    assert row["mean"] > 70 and "may have seen the test classes" in row["note"]


def test_omnipush_and_air_quality_download_and_run_and_a_dead_host_costs_only_its_own_rows(checkout, tmp_path):
    site, results = write_files(tmp_path / "site", omnipush_files()), checkout.folder / "results/mine"
    with ftp_server(site) as ftp, http_server({"/air.zip": [503, 503, 503, beijing_archive()]}) as http:
        config = {
            "datasets": {
                "omnipush": {"url": f"{ftp}/omnipush/meta-learning_data/"},
                "air_quality": {"url": f"{http}/air.zip"},
            },
            "lava": TINY_LAVA | {"methods": ["lava"]},
        }
        assert "Results on air_quality are missing" in checkout.snakemake("all", config=config, succeeds=False)
        page = (results / "partial/report.html").read_text()
        assert re.search(r"Missing from this report.*air_quality</td><td>download-.*data:image/png", page, re.DOTALL)
        partial, before = pd.read_csv(results / "partial/tables/lava_regression.csv"), checkout.finished()
        assert not (results / "report.html").exists() and not (results / "tables").exists()
        checkout.snakemake("all", config=config)
    assert before.items() < checkout.finished().items() and not (results / "partial").exists()
    assert "Missing from" not in (results / "report.html").read_text()
    table = checkout.table("lava_regression")
    assert partial["mean"].tolist() == table.query("dataset == 'omnipush'")["mean"].tolist()
    assert table["method"].tolist() == ["lava", "no_adaptation"] * 2 and table["mean"].notna().all()
    assert (table["unit"] == "tasks").all() and table["n"].max() <= 5


def test_timing_alone_takes_every_core_and_errors_come_from_ordinary_training(checkout):
    grid = {"degrees": [3], "shots": [5], "inner_steps": [1, 3], "steps": 3, "seeds": 2}
    lava = TINY_LAVA | {"datasets": ["polynomial"], "methods": ["lava"], "shots": [5], "steps": 3, "seeds": 2}
    config = {"lava": lava, "lava_time_degree": grid}
    output = checkout.snakemake("lava_time_degree", "-p", config=config)
    assert re.findall(r"rule (\w+):\n(?:    .*\n)*?    threads: 2", output) == ["time_steps"]
    table = checkout.table("lava_time_degree").query("mean > 0").set_index(["metric", "unit", "method", "inner_steps"])
    assert table.index.tolist() == [
        (*measure, *contender)
        for measure in [("mse", "seeds"), ("seconds", "rounds")]
        for contender in [("lava", 1), ("cavia", 1), ("cavia", 3)]
    ]
    assert table["n"].tolist() == [2] * 3 + [10] * 3 and table["mean"].is_unique

    before = checkout.finished()
    checkout.snakemake("lava_regression", config=config)
    assert {name.split("-")[2] for name in checkout.finished().keys() - before} == {"no_adaptation"}
    assert checkout.table("lava_regression")["mean"][0] == table["mean"].iloc[0]


def test_small_classes_stop_the_run_before_any_training(checkout):
    write_files(checkout.folder, {f"birds/c{c}/{n}.png": noise_image(c, n) for c in range(40) for n in range(2)})
    config = {"datasets": {"birds": {"kind": "images", "path": "birds"}}}
    output = checkout.snakemake("tasml_accuracy", config=config, succeeds=False)
    assert output.splitlines()[-1].startswith("metarepro: In birds, a task needs 20 examples a class")
    assert "Error in rule" not in output and "Exception" not in output
    assert not list(checkout.folder.glob("results/runs/train_backbone*"))


def test_a_bad_key_or_a_bank_too_large_for_memory_stops_before_any_job(checkout):
    assert "Did you mean 'shots'?" in checkout.snakemake("--config", "tasml={shot: 1}", succeeds=False)
    assert "need 8,001" in checkout.snakemake("tasml_top_m", "--config", "tasml={bank: 1e6}", succeeds=False)
    assert not checkout.finished()


def test_the_paper_preset_plans_within_memory(checkout):
    output = checkout.snakemake("-n", "--resources", "mem_mb=9000", "--configfile", "config/paper.yaml")
    claims = set(re.findall(r"rule task_weights:.*?mem_mb=(\d+)", output, re.DOTALL))
    assert 8000 < max(map(int, claims)) <= 8500
