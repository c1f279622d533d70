"""The own-data guide's examples, and odd names, through the workflow."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from builders import ROOT, image_bytes, write_files
from checkouts import REDRAW, TINY_IMAGES, TINY_LAVA, TINY_TASML
from own_data import ODD_NAMES, built_table, faces, shops, table_source, write_birds

import metarepro
from metarepro.config.loading import merged
from metarepro.reporting.table_files import read_table

GUIDE = (ROOT / "docs/own-data.md").read_text()
TINY = {"lava": TINY_LAVA | {"seeds": 1}, "features": {"width": 4, "epochs": 1}, "lava_images": TINY_IMAGES}
TINY["tasml"] = TINY_TASML | {"methods": ["ls", "tasml"]}


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


@pytest.fixture
def project(checkout, monkeypatch):
    monkeypatch.chdir(checkout.folder)
    air = shops(tasks=12, least=60).set_axis(["station", "SO2", "wd", "PM2.5"], axis=1).assign(TEMP=3.5)
    time = (pd.Timestamp("2024") + pd.to_timedelta(air.groupby("station").cumcount(), "h")).dt
    air = air.assign(year=time.year, month=time.month, day=time.day, hour=time.hour)
    write_files(Path(), {f"air/{name}.csv": rows.to_csv().encode() for name, rows in air.groupby("station")})
    air[:30].to_csv("new_station.csv")
    return checkout


def test_the_guides_commands_and_code_run(project):
    write_birds(Path("photos/birds"))
    write_files(Path("new"), {f"{name}.jpg": image_bytes(format="JPEG") for name in ("gull", "tern", "unknown")})
    for file, classes in (("faces.npz", 30), ("new_faces.npz", 3)):
        np.savez(file, **dict(zip("xy", faces(classes), strict=True)))
    config = merged(TINY, yaml.safe_load(examples("yaml")[0]))
    Path("mine.yaml").write_text(yaml.safe_dump(config))
    for command in examples("sh"):
        program, *arguments = shlex.split(command)
        assert program == "snakemake"
        project.snakemake(*arguments)
    assert len(project.table("lava_regression")) == 10 and len(project.table("tasml_accuracy")) == 4
    names = {}
    exec("\n".join(examples("python")), names)
    assert names["predicted"].between(4000, 6000).sum() == 20 and names["labels"][0] in ("gull", "tern")
    assert set(names["names"]) <= {*ODD_NAMES, "p00"}


def test_the_guides_other_tables_can_be_read(project):
    example = examples("yaml")[1]
    in_time, folded, gaps = map(table_source, yaml.safe_load(example)["datasets"].values())
    assert len(in_time.usable("test")) == 12 and len(folded.usable("test")) == 3 == len(gaps.usable("test"))


def test_odd_names_stay_text_and_break_no_command(project):
    markup, formula = ODD_NAMES
    frame = shops().replace({"s00": markup, "s01": formula, "Mon": formula})
    frame.rename(columns={"price": markup, "sales": formula}).to_csv(f"{markup}.csv")
    entry = {"kind": "table", "path": f"{markup}.csv", "task": "shop", "inputs": [markup, "day"], "outputs": [formula]}
    entry |= {"folds": 1}
    config = {"datasets": dict.fromkeys(ODD_NAMES, entry), "lava": TINY["lava"] | {"methods": ["ridge"]}}
    config["lava_tables"] = {"baselines": ["pooled_offset"]}
    assert "has no column 'store'" in project.snakemake(
        "lava_regression", config=config | {"datasets": {markup: entry | {"task": "store"}}}, succeeds=False
    )
    assert not project.finished()

    project.snakemake("models", config=config | {"datasets": {markup: entry}})
    (path,) = Path("results/mine/models").glob("*-ridge-5shot.safetensors")
    rows = pd.read_csv(f"{markup}.csv")
    model = metarepro.load(path)
    assert model.dataset == markup and model.adapt(rows[:5], rows[formula][:5]).predict(rows).name == formula

    built_table(config, "lava_regression")
    Path(f"{markup}.csv").unlink()
    assert project.rules_run("lava_regression", config=config) == REDRAW | {"predictions"}
    table = read_table(Path("results/mine/tables/lava_regression.csv"))
    assert set(table["dataset"]) == set(ODD_NAMES) and table["note"].str.contains(formula, regex=False).all()
    assert project.table("lava_regression")["dataset"].iloc[-1] == f"'{formula}"
