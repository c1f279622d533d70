"""What changes a run's key, and what must not."""

import os
import shutil
import sys

import pytest
from builders import ROOT, image_bytes, write_files

from metarepro.config.loading import merged, read_preset
from metarepro.errors import InputError
from metarepro.experiments.plan import Plan
from metarepro.store import code

PRESETS = ROOT / "config"
BIRDS = {"datasets": {"birds": {"kind": "images", "path": "birds"}}, "tasml": {"datasets": ["birds"]}}


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    """A copy of the package for the keys to be computed from."""
    shutil.copytree(ROOT / "src/metarepro", tmp_path / "metarepro", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(code, "PACKAGE_PARENT", tmp_path)
    monkeypatch.setattr(code, "plugin_folders", [])
    monkeypatch.setattr("sys.path", list(sys.path))
    yield tmp_path / "metarepro"
    code.closure.cache_clear()


def plan(*changes):
    code.closure.cache_clear()
    code.inspect.cache_clear()
    settings = read_preset("quick", PRESETS)
    for change in changes:
        settings = merged(settings, change)
    return Plan(settings, PRESETS)


def runs(*changes):
    return {name for name in plan(*changes).pending if "shard" not in name}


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
        "meta_train-sine-vfml-10shot",
        "score-sine-vfml-10shot",
    }


def test_editing_a_shared_module_changes_the_runs_that_import_it(source):
    before = runs()
    append(source / "learners/curvature.py", "\nEDITED = 1\n")
    assert {name.split("-")[2] for name in runs() - before if name.startswith("score-sine")} == {"lava", "llama"}


def test_the_device_the_name_and_the_shards_change_no_key():
    assert runs({"device": "cpu", "name": "other", "tasml": {"shards": 3}}) == runs()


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
    assert {"images", "backbone", "adapt"} <= {name.split("-")[0] for name in runs(BIRDS) - before}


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
    settings = {"plugins": ["own/keyed_plugin.py"], "lava_sine": {"methods": [*plan().config.lava.methods, "mine"]}}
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
        ("silent.py", "A = 1", "has no class with @register_learner"),
    ],
)
def test_a_plugin_that_cannot_work_is_refused(tmp_path, name, text, message):
    (tmp_path / name).write_text(text.format(helper="torch"))
    with pytest.raises(InputError, match=message):
        plan({"plugins": [name]})
