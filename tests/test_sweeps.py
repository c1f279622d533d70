"""`sweeps`, and the extensions that docs/extending.md shows."""

import re

import numpy as np
import pytest
import yaml
from builders import ROOT
from checkouts import TINY_IMAGES, TINY_LAVA, TINY_TASML
from own_data import SHOPS, built_table, faces, planned, shops, write_birds

from metarepro.config.loading import merged
from metarepro.errors import InputError

SWEEPS = yaml.safe_load(re.search(r"```yaml\n(.*?)```", (ROOT / "docs/targets.md").read_text(), re.DOTALL)[1])
FACES = {"datasets": {"faces": {"kind": "embeddings", "path": "faces.npz"}}}
SINE = {"lava": TINY_LAVA | {"datasets": ["sine"], "methods": ["lava"]}}


@pytest.fixture(autouse=True)
def project(checkout, monkeypatch):
    monkeypatch.chdir(checkout.folder)
    np.savez("faces.npz", **dict(zip("xy", faces(), strict=True)))


def test_the_documented_sweeps_run_and_share_cells_with_the_built_in_targets(checkout):
    tasml = TINY_TASML | {"bank": 600, "top_m": 500, "methods": ["tasml"], "rate": 1e-2}
    config = merged(SWEEPS, FACES | SINE | {"tasml": tasml, "tasml_top_m": {"top_m": [100]}})
    checkout.snakemake("lava_sine", "tasml_accuracy", "tasml_top_m", config=config)
    before = checkout.finished()
    assert "ablate" in checkout.rules_run("damping", "m_by_beta", config=config)
    added = checkout.finished().keys() - before
    assert sum(name.startswith("meta_train") for name in added) == 2
    assert sorted(name.split("-")[3:5] for name in added if name.startswith("adapt") and "-val-" not in name) == [
        ["m100", "b1_2"],
        ["m500", "b1_2"],
    ]
    assert not any(name.startswith(("pretrain", "draw_bank")) for name in added)

    damping, crossed = checkout.table("damping").set_index("lava.options.lava.damping"), checkout.table("m_by_beta")
    assert damping["mean"][0.1] == checkout.table("lava_sine")["mean"].item()
    assert damping["mean"].is_unique and damping["validation"].is_unique and damping["paper"].isna().all()
    assert sorted(crossed[["tasml.top_m", "tasml.beta"]].to_numpy().tolist()) == [
        [top_m, beta] for top_m in (100, 500) for beta in ("[1, 1]", "[1, 2]")
    ]
    assert crossed["mean"][0] == checkout.table("tasml_top_m")["mean"].item() and crossed["validation"].notna().all()
    for name in SWEEPS["sweeps"]:
        assert (checkout.folder / f"results/mine/figures/{name}.png").stat().st_size > 10_000
        assert "validation" in (checkout.folder / f"results/mine/tables/{name}.md").read_text()


@pytest.mark.parametrize("of", ["lava_regression", "lava_images"])
def test_a_sweep_on_a_users_data_validates_on_other_tasks_than_it_tests(checkout, of):
    shops().to_csv("shops.csv")
    write_birds(checkout.folder / "birds", classes=14, images=4)
    key = "lava.rate" if of == "lava_regression" else "lava_images.rate"
    config = {
        "datasets": {"shops": SHOPS, "birds": {"kind": "images", "path": "birds"}},
        "lava": TINY_LAVA | {"seeds": 1},
        "lava_images": TINY_IMAGES | {"ways": 2},
        "sweeps": {"rates": {"of": of, "methods": ["anil"], "vary": {key: ["1e-3", 0.1]}}},
    }
    table = built_table(config, "rates")
    assert table[key].tolist() == [0.001, 0.1] and table["validation"].notna().all()
    assert {scores.run.split for scores in planned(config).cells["rates"][0].validation} == {"val"}


def test_a_varied_setting_wins_over_the_targets_own_and_an_idle_one_is_noted():
    sweep = {"of": "lava_sine", "vary": {"lava.steps": [2, 3], "tasml.top_m": [5, 6]}}
    table = built_table(SINE | {"lava_sine": {"steps": 9}, "sweeps": {"steps": sweep}}, "steps")
    assert table["steps"].tolist() == [2, 2, 3, 3] and set(table["note"]) == {
        "tasml.top_m changes nothing in these rows."
    }


def test_a_sweep_over_seeds_trains_each_once():
    plan = planned(SINE | {"sweeps": {"seeds": {"of": "lava_sine", "vary": {"lava.seeds": [1, 3, 7]}}}})
    assert sorted(run.covers for run in plan.work_for(["seeds"]) if run.stage == "meta_train") == [
        (0, 1, 2, 3, 4),
        (5, 6),
    ]


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("a", {"of": "lava_sin"}, "sweeps.a.of: 'lava_sin' is not available here. Did you mean 'lava_sine'?"),
        ("a", {"of": "tasml_accuracy"}, "sweeps.a: this config has no data set for tasml_accuracy"),
        ("a", {"methods": ["lavas"]}, "sweeps.a.methods: 'lavas' is not available here. Did you mean 'lava'?"),
        ("a", {"vary": {"lava.rat": [1]}}, "sweeps.a: lava.rat: unknown key. Did you mean 'rate'?"),
        ("a", {"vary": {"lava.rate": [1, -1]}}, "sweeps.a: lava.rate: Input should be greater than 0, but is -1"),
        ("a", {"vary": {"lava.options.lava.dampin": [1]}}, "Did you mean 'damping'?"),
        ("a", {"vary": dict.fromkeys(["lava.width", "lava.steps"], [*range(1, 99)])}, "9,604 combinations"),
        ("a", {"vary": {}}, "sweeps.a.vary: Dictionary should have at least 1 item"),
        ("lava_sine", {}, "there is a target of that name"),
        ("../a", {}, "use letters, digits and '_' only"),
    ],
)
def test_a_mistake_in_a_sweep_is_named(name, changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        planned(SINE | {"sweeps": {name: {"of": "lava_sine", "vary": {"lava.rate": [1]}} | changes}})


def test_a_sweep_cannot_take_a_rules_name(checkout):
    config = SINE | {"sweeps": {"variance": {"of": "lava_sine", "vary": {"lava.rate": [1]}}}}
    assert "a rule has that name" in checkout.snakemake("-n", config=config, succeeds=False)


def test_the_documented_ablation_and_kind_of_data_are_one_file_each(checkout):
    page = (ROOT / "docs/extending.md").read_text()
    files = re.findall(r"`(src/metarepro/\S+\.py)`:\n\n```python\n(.*?)```", page, re.DOTALL)
    for path, text in files:
        (checkout.folder / path).write_text(text)
    (checkout.folder / "people").mkdir()
    x, y = faces()
    for index, name in enumerate(np.unique(y)):
        np.save(f"people/{index}.npy", x[y == name])
    config = {"datasets": {"people": {"kind": "arrays", "path": "people", "width": 8}}, "tasml": TINY_TASML}
    checkout.snakemake("tasml_ridge", config=config)
    table = checkout.table("tasml_ridge")
    assert len(files) == 2 and table["ridge"].tolist() == [0.01, 0.1, 1] and (table["mean"] > 50).all()
