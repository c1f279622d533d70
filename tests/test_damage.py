"""Files that are damaged, or edited at the wrong time, never give a wrong result."""

import shutil
from pathlib import Path

import pytest
from checkouts import TINY_LAVA
from hypothesis import given
from hypothesis import strategies as st
from own_data import SHOPS, built, built_table, planned, shops

import metarepro
from metarepro.errors import InputError
from metarepro.jobs.making import finish
from metarepro.planning.reasons import damage_notice
from metarepro.stages.data.prepare import prepare

SINE = {"lava": TINY_LAVA | {"datasets": ["sine"], "methods": ["ridge"], "seeds": 6}}
TABLE = {"datasets": {"shops": SHOPS}, "lava": TINY_LAVA | {"methods": ["ridge"], "seeds": 1}}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cut_at_a_line_end(path):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:81]))


def half_zeros(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].ljust(len(content), b"\0"))


def emptied_with_its_copy(path):
    path.write_text("")
    path.with_name(".run.json").unlink()


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("score-*seeds0_4*/scores.csv", cut_at_a_line_end),
        ("score-*seeds0_4*/scores.csv", Path.unlink),
        ("score-*seeds0_4*/run.json", emptied_with_its_copy),
        ("meta_train-*/params-1.safetensors", lambda path: path.write_bytes(path.read_bytes()[:-9])),
        ("meta_train-*/params-1.safetensors", half_zeros),
    ],
)
def test_a_damaged_run_is_named_and_the_same_command_makes_it_again(pattern, damage):
    wanted = built_table(SINE, "lava_sine")
    (path,) = Path("results/runs").glob(pattern)
    content = path.read_bytes()
    damage(path)
    plan = planned(SINE)
    assert [line.split()[2] for line in damage_notice(plan)] == [path.parent.name]
    assert [run.name for run in plan.work_for(["lava_sine", "models"])][:-1] == [path.parent.name]
    built(SINE, "models")
    assert built_table(SINE, "lava_sine").equals(wanted) and wanted["n"].item() == 6
    assert not damage_notice(planned(SINE)) and (path.name == "run.json" or path.read_bytes() == content)


def test_a_job_does_not_read_a_run_that_was_damaged_after_planning():
    *training, scoring = planned(SINE).work_for(["lava_sine"])[:3]
    for run in training:
        finish(run)
    half_zeros(training[0].folder / "params-0.safetensors")
    with pytest.raises(InputError, match=f"The run {training[0].name} is damaged: params-0"):
        finish(scoring)


@pytest.mark.parametrize("text", ["", "[1]", '{"state": 3'])
def test_a_lost_record_or_checksum_costs_no_training(text):
    shops().to_csv("shops.csv")
    built(TABLE, "lava_regression")
    for path in [*Path("results/runs").glob("*/run.json"), *Path("results/runs").glob(".checksums/*")]:
        path.write_text(text)
    plan = planned(TABLE)
    assert not plan.work_for(["lava_regression"]) and not damage_notice(plan)


def test_a_copy_of_the_store_is_whole(tmp_path, monkeypatch):
    built(SINE)
    monkeypatch.chdir(shutil.copytree("results", "home/results", copy_function=shutil.copy).rpartition("/")[0])
    assert not planned(SINE).pending


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_job_reads_the_data_that_its_key_names_or_stops(when):
    (frame := shops()).to_csv("shops.csv")
    reading = planned(TABLE).work_for(["lava_regression"])[0]

    def edit():
        frame.assign(sales=100 * frame["sales"]).to_csv("shops.csv")

    def edited_meanwhile(run):
        edit()
        prepare(run)
        frame.to_csv("shops.csv")

    if when == "before":
        edit()
    with pytest.raises(InputError, match="shops.csv was edited after this job was planned"):
        finish(reading, prepare if when == "before" else edited_meanwhile)
    frame.to_csv("shops.csv")
    assert built_table(TABLE, "lava_regression")["mean"]["per_task_ridge"] < 1000


@pytest.fixture(scope="module")
def model_bytes(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("model"))
        return metarepro.train({"name": "mine"} | SINE, "sine", "ridge", 5).path.read_bytes()


@given(st.integers(0, 999), st.booleans())
def test_a_model_file_with_any_damage_is_refused(model_bytes, place, is_cut):
    content, position = bytearray(model_bytes), place * len(model_bytes) // 1000
    content[position] ^= 4
    Path("model.safetensors").write_bytes(content[:position] if is_cut else content)
    with pytest.raises(InputError, match="model.safetensors (is not a whole|has format)"):
        metarepro.load("model.safetensors")


FAILS_WHEN_SAVED = """
real_export = export
def export(run):
    assert run.method != "cavia", "no cavia"
    real_export(run)
"""


def test_one_bad_model_takes_no_other_with_it_and_a_damaged_one_is_written_again(checkout):
    config = {"lava": SINE["lava"] | {"methods": ["cavia", "ridge", "lava"], "seeds": 1}}
    export, models = checkout.folder / "src/metarepro/saved/export.py", checkout.folder / "results/mine/models"
    source = export.read_text()
    export.write_text(source + FAILS_WHEN_SAVED)
    assert "sine-cavia-5shot failed with" in checkout.snakemake("models", config=config, succeeds=False)
    assert sorted(path.name.split("-")[1] for path in models.iterdir()) == ["lava", "ridge"]

    export.write_text(source)
    checkout.snakemake("models", config=config)
    stamps = {path: path.stat().st_mtime_ns for path in models.iterdir()}
    content = (lava := models / "sine-lava-5shot.safetensors").read_bytes()
    half_zeros(lava)
    shutil.rmtree(checkout.folder / ".snakemake")
    output = checkout.snakemake(str(lava.relative_to(checkout.folder)), config=config)
    assert "sine-lava-5shot.safetensors is damaged" in output and lava.read_bytes() == content
    assert [path for path, stamp in stamps.items() if path.stat().st_mtime_ns != stamp] == [lava]
