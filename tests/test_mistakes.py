"""Ordinary slips in a config or a command get a message, and no traceback."""

import json
import os
import re
from pathlib import Path

import pytest
from own_data import planned

import metarepro
from metarepro.commands import main
from metarepro.config.loading import read_config
from metarepro.errors import InputError

CONFIG = "name: mine  # Zürich\nlava: {datasets: [sine]}\n"
SETTINGS = {"name": "mine", "lava": {"datasets": ["sine"]}}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text(CONFIG, "utf-8")


@pytest.fixture
def handed_on(monkeypatch):
    """Runs the command, and gives the arguments that Snakemake would get."""

    def run(*arguments):
        calls = []
        monkeypatch.setattr(os, "execv", lambda program, given: calls.append(given))
        main.run(list(arguments))
        return calls[0]

    return run


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CONFIG + "lava: {steps: 5}", "In mine.yaml, the key 'lava' is written twice, on lines 2 and 3."),
        ("datasets:\n  a: {kind: images, path: x, 'path': y}", "the key 'path' is written twice, on line 2."),
        ('{\n\t"name": "a",\n\t"name": "b"\n}', "on lines 2 and 3"),
        ("lava:\n\tsteps: 5", "at line 2"),
        ("name:\xa0a\nextends: quick", "It holds no-break spaces"),
        ("name: 2024-13-01", "is not valid YAML"),
    ],
)
def test_a_repeated_key_or_broken_yaml_is_named_with_its_line(handed_on, text, message):
    Path("mine.yaml").write_text(text, "utf-8")
    with pytest.raises(InputError, match=re.escape(message)):
        handed_on("--configfile", "mine.yaml")


def test_a_merge_key_may_be_overridden():
    Path("mine.yaml").write_text("a: &a {x: 1, y: 1}\nb: {<<: *a, y: 2}")
    assert read_config(Path("mine.yaml"))["b"] == {"x": 1, "y": 2}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [CONFIG, json.dumps(SETTINGS, indent="\t")])
def test_snakemake_gets_a_config_of_any_encoding_as_utf_8(handed_on, encoding, text):
    Path("mine.yaml").write_text(text, encoding)
    assert read_config(Path("mine.yaml")) == SETTINGS
    assert Path(handed_on("all", "--configfile", "mine.yaml")[-1]).read_text("utf-8") == text


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("--configfile mien.yaml", "There is no config file mien.yaml. Did you mean 'mine.yaml'?"),
        ("plan --configfile=papr", "Did you mean 'paper'?"),
        ("--configfile mine.yaml lava_sine", "If 'lava_sine' is a target, put it before --configfile."),
        ("--config name=a models", "If 'models' is a target, put it before --config."),
        ("--configfile paper --configfile mine.yaml", "name them all after one"),
        ("--configfile .", "Cannot read .: Is a directory"),
    ],
)
def test_a_slip_in_the_command_is_explained(handed_on, command, message):
    with pytest.raises(InputError, match=re.escape(message)):
        handed_on(*command.split())


def test_a_target_may_follow_a_config_file_after_an_equals_sign(handed_on):
    assert handed_on("--configfile=mine.yaml", "models")[-2:] == ["--configfile=mine.yaml", "models"]


def test_the_workflow_needs_no_home_folder_and_refuses_a_repeated_key_itself(checkout):
    (checkout.folder / "mine.yaml").write_text(CONFIG, "utf-16")
    checkout.environment = {"HOME": str(checkout.folder / "mine.yaml" / "home"), "XDG_CACHE_HOME": ""}
    assert "meta_train" in checkout.metarepro("--dry-run", "lava_sine", "--configfile", "mine.yaml")
    checkout.environment = {}
    (checkout.folder / "mine.yaml").write_text(CONFIG + "lava: {steps: 5}", "utf-8")
    assert "on lines 2 and 3" in checkout.snakemake("--configfile", "mine.yaml", succeeds=False)


def test_loading_a_folder_names_a_model_in_it():
    Path("models").mkdir()
    Path("models/air-lava-10shot.safetensors").touch()
    with pytest.raises(InputError, match="models is a folder. .* 'models/air-lava-10shot.safetensors'"):
        metarepro.load("models")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"lava": {"seeds": 1_000_000}}, "lava.seeds: can be at most"),
        ({"lava": {"width": "1e5"}}, "lava.width: can be at most 8,192"),
        ({"features": {"width": 100_000}}, "features.width: can be at most"),
        ({"tasml": {"shots": [1, 10**9]}}, "tasml.shots: can be at most"),
        ({"tasml": {"candidates": [{"steps": 1e30}]}}, "tasml.candidates.0.steps: "),
        ({"tasml": {"seeds": 50, "targets": 50_000}}, "`seeds` times `targets` can be at most 100,000"),
        ({"tasml_rate": {"seeds": 10**6}}, "tasml_rate.seeds: can be at most"),
        ({"lava": {"options": {"bmaml": {"particles": 10**6}}}}, "particles: Input should be less than or equal"),
        (
            {"lava": {"datasets": ["sine"]}, "sweeps": {"s": {"of": "lava_sine", "vary": {"lava.depth": [10**6]}}}},
            "at most",
        ),
        ({"datasets": {"a": {"kind": "images", "path": "~nobody-at-all/x"}}}, "should be written without ~"),
    ],
)
def test_a_value_past_its_limit_is_refused_at_once(changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        planned(changes)
