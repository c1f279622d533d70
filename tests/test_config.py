import re
import subprocess
import sys

import pytest
from builders import ROOT, image_bytes, write_files
from hypothesis import given
from hypothesis import strategies as st

from metarepro.config.loading import read_preset
from metarepro.errors import InputError
from metarepro.fields import Section
from metarepro.planning.plan import Plan
from metarepro.targets.catalogue import SCHEMA, TARGETS, load_config

PRESETS = ROOT / "config"
SINE = {"name": "mine", "lava": {"datasets": ["sine"]}}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("preset", ["quick", "laptop", "paper"])
def test_every_preset_plans_every_target(preset):
    assert list(Plan(read_preset(preset, PRESETS), PRESETS).cells) == list(TARGETS)


def test_the_default_preset_downloads_nothing():
    assert not [name for name in Plan({}, PRESETS, from_file=False).pending if name.startswith("download")]


def test_a_users_file_inherits_budgets_but_not_data_sets(tmp_path):
    write_files(tmp_path, {"birds/gull/1.png": image_bytes()})
    plan = Plan({"name": "mine", "datasets": {"birds": {"kind": "images", "path": "birds"}}}, PRESETS)
    assert (plan.config.tasml.bank, plan.config.lava.steps) == (30_000, 20_000)
    assert {cell.labels["dataset"] for cells in plan.cells.values() for cell in cells} == {"birds", "linear_clusters"}


def test_a_users_general_settings_win_over_the_presets_targets_but_not_over_their_own():
    config = load_config({"name": "mine", "lava": {"methods": ["maml"]}, "lava_noise": {"methods": ["anil"]}}, PRESETS)
    assert (config.lava_regression.methods, config.lava_regression.shots) == (None, [10])
    assert config.lava_noise.methods == ["anil"]


def test_text_is_coerced_as_the_command_line_and_yaml_leave_it():
    text = {"shots": "5", "rate": "1e-4", "bank": "3e4", "centre": "false", "clip": "null", "beta": ["1", "2"]}
    tasml = load_config({"tasml": text, "lava": None}, PRESETS, from_file=False).tasml
    assert [getattr(tasml, key) for key in text] == [[5], 1e-4, 30_000, False, None, (1, 2)]


@given(st.integers(1, 10**7), st.sampled_from([int, str, float, "{:e}".format]))
def test_a_count_is_the_same_however_it_is_spelled(steps, spelling):
    assert load_config({"lava": {"steps": spelling(steps)}}, PRESETS, from_file=False).lava.steps == steps


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tasml": {"shot": [1]}}, "tasml.shot: unknown key. Did you mean 'shots'?"),
        ({"lava_nosie": {}}, "lava_nosie: unknown key. Did you mean 'lava_noise'?"),
        (
            {"tasml": {"candidates": [{"center": True}]}},
            "tasml.candidates.0.center: unknown key. Did you mean 'centre'?",
        ),
        ({"datasets": {"a": {"knid": "images"}}}, "datasets.a.knid: unknown key. Did you mean 'kind'?"),
        ({"tasml": {"shots": [0]}}, "tasml.shots.0: Input should be greater than 0, but is 0."),
        ({"tasml": {"steps": 2.5}}, "tasml.steps: Input should be a valid integer"),
        ({"tasml": {"steps": True}}, "tasml.steps: should be a number"),
        ({"tasml": {"rate": "nan"}}, "tasml.rate: Input should be a finite number"),
        ({"tasml": {"beta": [0, 0]}}, "tasml.beta: should have one weight above 0"),
        (
            {"tasml": {"kernel": {"name": "gauss"}}},
            "tasml.kernel.name: 'gauss' is not allowed. Did you mean 'gaussian'?",
        ),
        (
            {"tasml": {"kernel": {"name": "linear", "parameter": "median"}}},
            "tasml.kernel: the linear kernel needs a number",
        ),
        ({"tasml": {"datasets": ["cifar"]}}, "tasml.datasets: 'cifar' is not available here. Did you mean 'cifar_fs'?"),
        ({"lava": {"methods": ["LAVA"]}}, "lava.methods: 'LAVA' is not available here. Did you mean 'lava'?"),
        ({"lava": {"options": {"maml": {"inner_step": 2}}}}, "Did you mean 'inner_steps'?"),
        (
            {"lava": {"options": {"maml": {"inner_steps": "0"}}}},
            "lava.options.maml.inner_steps: Input should be greater",
        ),
        (
            {"datasets": {"birds": {"path": "birds"}}},
            "datasets.birds: your own data needs `kind: embeddings`, `kind: images`",
        ),
        ({"datasets": {"birds": {"kind": "images", "path": "nowhere"}}}, "nowhere does not exist"),
        ({"extends": "papers"}, "Did you mean 'paper'?"),
        ({"name": "../up"}, "name: '../up' is not allowed"),
        ({"name": "runs"}, "results/runs has another use"),
        ({"lava": {}}, "This config names no data sets"),
    ],
)
def test_a_mistake_is_refused_with_its_key_and_a_remedy(changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        Plan(SINE | changes, PRESETS)


def test_a_file_needs_a_name():
    with pytest.raises(InputError, match="name: this key is required"):
        load_config({"lava": {"datasets": ["sine"]}}, PRESETS)


def test_every_key_and_target_is_documented():
    def sections(parent):
        return [section for child in parent.__subclasses__() for section in [child, *sections(child)]]

    keys = {key for section in sections(Section) for key in section.model_fields}
    assert keys >= SCHEMA.model_fields.keys()
    pages = (PRESETS / "README.md").read_text() + (ROOT / "docs/own-data.md").read_text()
    assert not keys - set(re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", pages))))
    assert not [target for target in TARGETS if f"`{target}`" not in (ROOT / "docs/targets.md").read_text()]


def test_planning_and_reporting_import_neither_torch_nor_snakemake():
    modules = "metarepro.planning.plan, metarepro.reporting.summary, metarepro.reporting.figures, metarepro.jobs.runner"
    program = f"import sys, {modules}; print({{'torch', 'snakemake'}} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
