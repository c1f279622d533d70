"""What changes a run's key, and what must not."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from builders import ROOT, forget_code, image_bytes, sine_setup, write_files
from checkouts import TINY_LAVA, TINY_TASML
from hypothesis import given
from hypothesis import strategies as st
from own_data import built_table, faces

from metarepro.config.loading import merged, read_preset
from metarepro.errors import InputError
from metarepro.planning.plan import Plan
from metarepro.registry import LEARNERS
from metarepro.runs.training import MetaTrain
from metarepro.stages.tasml import adapt, adapt_chosen
from metarepro.store import code, pins
from metarepro.store.index import shared_out
from metarepro.store.revisions import REVISIONS

PRESETS = ROOT / "config"
BIRDS = {"datasets": {"birds": {"kind": "images", "path": "birds"}}, "tasml": {"datasets": ["birds"]}}


pytestmark = pytest.mark.usefixtures("source")


def plan(*changes):
    forget_code()
    on_sines = {"lava_sine": {"methods": ["maml", "cavia", "llama", "vfml", "lava"]}}
    settings = merged(read_preset("quick", PRESETS), on_sines)
    for change in changes:
        settings = merged(settings, change)
    return Plan(settings, PRESETS)


def runs(*changes):
    return {name for name, run in plan(*changes).pending.items() if run.stage != "save_models"}


def items(*changes):
    """Every result that a config asks for, however they are shared among folders."""
    return {(run.stage, run.key, item) for run in plan(*changes).pending.values() for item in run.covers}


def append(path, text):
    path.write_text(path.read_text() + text)


def test_comments_docstrings_plots_and_the_registry_change_no_key(source):
    before = runs()
    lava = source / "learners/lava.py"
    lava.write_text(lava.read_text().replace("Algorithm 1", "algorithm one") + "\n\n# a remark\n")
    for module in ("reporting/figures.py", "registry.py", "progress.py", "config/schema.py"):
        append(source / module, "\nEDITED = 1\n")
    assert runs() == before


def test_editing_a_learner_changes_its_own_runs_only(source):
    before = runs()
    append(source / "learners/vfml.py", "\nEDITED = 1\n")
    assert {name.rsplit("-", 1)[0] for name in runs() - before} == {
        "meta_train-sine-vfml-10shot-seeds0_2",
        "score-sine-vfml-10shot-seeds0_2",
    }


def test_editing_a_shared_module_changes_the_runs_that_import_it(source):
    before = runs()
    append(source / "learners/curvature.py", "\nEDITED = 1\n")
    assert {name.split("-")[2] for name in runs() - before if name.startswith("score-sine")} == {"lava", "llama"}


def test_the_device_the_name_and_the_shards_change_no_key():
    many = {"tasml": {"targets": 40}}
    assert items(many, {"device": "cpu", "name": "other", "tasml": {"shards": 3}}) == items(many)


def test_a_setting_changes_only_what_is_downstream_of_it():
    assert {name.split("-")[0] for name in runs({"tasml": {"rate": 1e-3}}) - runs()} == {
        "adapt",
        "choose",
        "adapt_chosen",
    }


def test_a_cell_that_several_targets_share_is_one_run():
    cells = plan().cells
    shared = ["tasml_accuracy", "tasml_top_m", "tasml_beta", "tasml_kernels", "tasml_signature", "tasml_outer_loss"]
    assert len(set.intersection(*({cell.runs[0].name for cell in cells[target]} for target in shared))) == 1


def test_data_is_known_by_its_content(tmp_path):
    write_files(tmp_path, {"birds/gull/1.png": image_bytes(), "birds/tern/1.png": image_bytes()})
    before = runs(BIRDS)
    shutil.copytree("birds", "moved")
    write_files(tmp_path, {"moved/.DS_Store": b"x"})
    assert runs(BIRDS, {"datasets": {"birds": {"path": "moved"}}}) == before
    shutil.rmtree("moved")
    assert runs(BIRDS, {"datasets": {"birds": {"path": "moved"}}}) == before

    image = tmp_path / "birds/tern/1.png"
    times = image.stat()
    image.write_bytes(image_bytes()[::-1])
    os.utime(image, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert {"prepare", "train_backbone", "adapt"} <= {name.split("-")[0] for name in runs(BIRDS) - before}


PLUGIN = """
from metarepro.plugins import register_learner
import {helper}

@register_learner("mine", part="context", inner_rate=0.1)
class Mine:
    pass
"""


def test_a_plugin_adds_its_runs_and_its_key_covers_the_files_it_imports(tmp_path):
    before = runs()
    write_files(
        tmp_path,
        {"own/keyed_plugin.py": PLUGIN.format(helper="keyed_helper").encode(), "own/keyed_helper.py": b"A = 1"},
    )
    methods = plan().config.lava_sine.methods
    settings = {"plugins": ["own/keyed_plugin.py"], "lava_sine": {"methods": [*methods, "mine"]}}
    with_plugin = runs(settings)
    assert with_plugin > before and all("-mine-" in name for name in with_plugin - before)
    append(tmp_path / "own/keyed_helper.py", "0")
    assert len(runs(settings) - with_plugin) == 2


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("random.py", PLUGIN, "finds another module"),
        ("taken.py", PLUGIN.replace('"mine"', '"lava"'), "registers 'lava', which is taken"),
        ("computed.py", PLUGIN.replace("0.1", "RATE"), "line 5: register_learner takes"),
        ("silent.py", "A = 1", "has no @register_learner"),
    ],
)
def test_a_plugin_that_cannot_work_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text.format(helper="torch"))
    with pytest.raises(InputError, match=message):
        plan({"plugins": [name]})


def test_the_list_of_released_modules_is_current():
    assert code.present_digests() == code.released(), "Run `make release`, after reading docs/architecture.md."


def test_an_upgrade_that_rewords_and_moves_code_changes_no_key(source, monkeypatch):
    before = runs()
    hardware = source / "training/hardware.py"
    hardware.write_text(hardware.read_text().replace("should run on a GPU", "needs a GPU"))
    assert len(runs() - before) > len(before) / 2, "as a researcher's own edit"
    (source / "learners/lava.py").rename(source / "learners/laplace.py")
    monkeypatch.setitem(LEARNERS, "lava", replace(LEARNERS["lava"], module="metarepro.learners.laplace"))
    forget_code()
    monkeypatch.setattr(code, "released", code.present_digests().copy)
    assert runs() == before


@pytest.mark.parametrize(
    ("name", "stages"),
    [("vfml", {"meta_train", "score"}), ("task_weights", {"task_weights", "adapt", "choose", "adapt_chosen"})],
)
def test_a_revision_changes_what_used_it_and_no_more(monkeypatch, name, stages):
    before = runs()
    monkeypatch.setitem(REVISIONS, name, 99)
    assert {run.split("-")[0] for run in runs() - before} == stages


def test_no_two_stages_or_components_have_one_stable_name():
    wanted = [
        run
        for preset in ("quick", "laptop", "paper")
        for run in Plan(read_preset(preset, PRESETS), PRESETS).pending.values()
    ]
    named = {pair for run in wanted for pair in run.lineage}
    assert len(named) == len(dict(named)) > 50


def test_times_are_known_by_their_device():
    changed = {name.split("-")[0] for name in runs({"device": "cuda"}) - runs({"device": "cpu"})}
    assert changed == {"time_steps"}
    on_a_cluster = Plan(read_preset("quick", PRESETS), PRESETS, has_gpu=lambda: True)
    assert {run.timed_on for run in on_a_cluster.pending.values() if run.stage == "time_steps"} == {"cuda"}


def test_a_hub_backbone_is_known_by_its_commit_which_is_looked_up_once(monkeypatch):
    asked, hub = [], {"features": {"backbone": "owner/model"}}

    def metadata(url):
        asked.append(url)
        return SimpleNamespace(commit_hash=str(len(asked)) * 40)

    client = SimpleNamespace(get_hf_file_metadata=metadata, hf_hub_url=lambda name, file, revision: revision)
    monkeypatch.setattr(pins, "hub_client", lambda name: client)
    assert runs(hub) == runs(hub) == runs(hub, {"features": {"revision": "1" * 40}})
    moved = runs(hub, {"features": {"revision": "v2"}}) - runs(hub)
    assert {"download_backbone", "hub_features", "adapt"} <= {name.split("-")[0] for name in moved}
    assert asked == ["main", "v2"]


@pytest.mark.parametrize(
    "more",
    [
        {"tasml": {"tuning_targets": 5}},
        {"tasml": {"targets": 30}},
        {"tasml": {"seeds": 2}},
        {"lava": {"seeds": 7}},
        {"lava_images": {"seeds": 2}},
        {"tasml_rate": {"seeds": 5}},
    ],
)
def test_more_seeds_or_targets_keep_every_trained_result(more):
    assert {stage for stage, _, _ in items() - items(more)} <= {"choose", "adapt_chosen", "save_models"}
    assert items(more) - items()


@given(st.lists(st.integers(1, 23), min_size=1, max_size=4), st.integers(0, 23), st.integers(1, 6))
def test_each_missing_item_is_made_once_and_in_its_own_block(counts, stored, stack):
    settings = {"setup": sine_setup("lava"), "optimiser": {"rate": 1}, "batch": 1, "steps": 1, "validation": None}
    wanted = [MetaTrain(**settings, covers=tuple(range(count)), stack=stack) for count in counts]
    work = shared_out({run: list(run.covers[stored:]) for run in wanted})
    assert sorted(seed for run in work for seed in run.covers) == list(range(stored, max(counts)))
    assert sorted(block for run in work for block in {seed // stack for seed in run.covers}) == sorted(
        {seed // stack for seed in range(stored, max(counts))}
    )


def test_a_table_is_the_same_whether_its_seeds_came_at_once_or_one_after_another(tmp_path, monkeypatch):
    def table(seeds):
        lava = TINY_LAVA | {"datasets": ["sine"], "methods": ["lava"], "seeds": seeds}
        return built_table({"lava": lava}, "lava_sine")

    two, four = table(2), table(4)
    trained = sorted(path.name.split("-")[4] for path in Path("results/runs").glob("meta_train-*"))
    assert trained == ["seeds0_1", "seeds2_3"] and table(3)["n"].item() == 3
    (tmp_path / "other").mkdir()
    monkeypatch.chdir(tmp_path / "other")
    pd.testing.assert_frame_equal(table(4), four, rtol=1e-4)
    pd.testing.assert_frame_equal(table(2), two, rtol=1e-4)
    assert len(list(Path("results/runs").glob("meta_train-*"))) == 1


def test_more_targets_adapt_only_the_new_ones_even_when_they_are_tuned(monkeypatch):
    np.savez("faces.npz", **dict(zip("xy", faces(), strict=True)))
    adapted = []

    def config(**changes):
        tasml = TINY_TASML | {"methods": ["tasml", "tasml_tuned"], "candidates": [{"nearest": True, "rate": 1e-12}]}
        return {"datasets": {"faces": {"kind": "embeddings", "path": "faces.npz"}}, "tasml": tasml | changes}

    def counted(run, adaptation, split, own, scores=adapt.target_scores):
        adapted.extend([(split, target) for target in own] if adaptation.conditioning else [])
        return scores(run, adaptation, split, own)

    few = built_table(config(), "tasml_accuracy")
    for module in (adapt, adapt_chosen):
        monkeypatch.setattr(module, "target_scores", counted)
    assert built_table(config(tuning_targets=3, targets=4), "tasml_accuracy")["n"].tolist() == [4, 4]
    assert sorted(adapted) == [("test", 3), ("test", 3), ("val", 2)]
    assert built_table(config(), "tasml_accuracy").equals(few) and len(adapted) == 3


HEAD_LEARNER = """
from dataclasses import dataclass
from metarepro.learners.gradient import GradientSteps
from metarepro.plugins import register_learner

class Base(GradientSteps):
    {inherited}

@register_learner("mine", inner_steps=1, inner_rate=0.1{option})
{decorator}
class Mine(Base):
    {attribute}
"""


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("as_option", {"option": ', part="head"'}),
        ("as_attribute", {"attribute": 'part = "head"'}),
        ("as_field", {"attribute": 'part: str = "head"', "decorator": "@dataclass(kw_only=True)"}),
        ("as_inherited", {"inherited": 'part = "head"'}),
    ],
)
def test_a_plugins_part_gives_the_same_network_however_it_is_set(name, spelling):
    blank = {"option": "", "decorator": "", "attribute": "pass", "inherited": "pass"}
    Path(f"{name}.py").write_text(HEAD_LEARNER.format(**blank | spelling))
    lava = TINY_LAVA | {"datasets": ["sine"], "methods": ["mine", "anil"]}
    errors = built_table({"plugins": [f"{name}.py"], "lava": lava}, "lava_sine")["mean"]
    assert errors["mine"] == errors["anil"]
