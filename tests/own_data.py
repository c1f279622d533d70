"""A user's files, and the workflow's runs carried out in the test's own process."""

import json
import re
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
import pytest
import yaml
from builders import CPU, ROOT
from PIL import Image

from metarepro.errors import InputError
from metarepro.experiments.study import Study
from metarepro.jobs.making import finish
from metarepro.planning.outputs import Outputs
from metarepro.planning.plan import Plan
from metarepro.reporting.summary import summarise_manifest
from metarepro.reporting.table_files import read_table
from metarepro.targets.catalogue import load_config

ODD_NAMES = ["<b>&_%$1", "=1+1"]
SHOPS = {"kind": "table", "path": "shops.csv", "task": "shop", "inputs": ["price", "day"], "outputs": ["sales"]}


def shops(tasks=25, least=7, seed=0):
    """Tasks of unequal size. Sales are a shared line, plus an offset for each shop and noise of variance 1."""
    rng = np.random.default_rng(seed)
    shop = np.repeat(np.arange(tasks), least + np.arange(tasks) % 5 * 4)
    price, day = rng.uniform(0, 10, len(shop)).round(2), rng.choice(["Mon", "Tue", "Sat"], len(shop))
    sales = 5000 + rng.normal(0, 30, tasks)[shop] - 8 * price + 20 * (day == "Sat") + rng.normal(size=len(shop))
    return pd.DataFrame({"shop": [f"s{n:02}" for n in shop], "price": price, "day": day, "sales": sales.round(2)})


def panel(tasks=20, rows=40, seed=0):
    """Like `shops`, with a row for each shop and day. Nothing in it depends on the day."""
    rng = np.random.default_rng(seed)
    shop, day = np.divmod(np.arange(tasks * rows), rows)
    price = rng.normal(size=len(shop))
    sales = rng.normal(50, 5, tasks)[shop] + 2 * price + rng.normal(size=len(shop))
    return pd.DataFrame({"shop": [f"s{n:02}" for n in shop], "price": price, "day": day, "sales": sales}).round(3)


def saved(frame, **changes):
    frame.to_csv("shops.csv", index=False)
    return SHOPS | changes


def faces(classes=30, width=12, seed=0):
    """Classes of unequal size that lie well apart, with their rows in no order."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(classes), 24 + np.arange(classes) % 3))
    x = rng.normal(size=(classes, width))[codes] + 0.3 * rng.normal(size=(len(codes), width))
    return x.astype(np.float32), np.array([*ODD_NAMES, *(f"p{n:02}" for n in range(classes - 2))])[codes]


def write_birds(folder, classes=30, images=20):
    rng = np.random.default_rng(0)
    for name in [*ODD_NAMES, *range(classes - 2)]:
        (folder / str(name)).mkdir(parents=True)
        colours = rng.integers(200, size=3) + rng.integers(56, size=(images, 8, 8, 3))
        for index, pixels in enumerate(colours.astype(np.uint8)):
            Image.fromarray(pixels).save(folder / str(name) / f"{index:02}.png")


def planned(config):
    return Plan({"name": "mine"} | config, ROOT / "config")


def built(config, *goals):
    """The plan, after the work for `goals` or else for all."""
    plan = planned(config)
    for run in plan.work_for(goals or plan.goals):
        finish(run)
    return plan


def prepared(entry):
    """The folder of the entry's store."""
    small = {"lava": {"shots": [3]}, "tasml": {"ways": 2, "shots": [1], "queries": 1}}
    run = (
        Study(load_config({"name": "mine", "datasets": {"data": entry}} | small, ROOT / "config")).data["data"].prepared
    )
    run.reader.build(folder := Path(mkdtemp(dir=".", prefix=".store")), **run.checks or {})
    return folder


def refusal(entry):
    with pytest.raises(InputError) as caught:
        prepared(entry)
    return str(caught.value)


def advised(message):
    """The settings that a message spells out."""
    return [yaml.safe_load(setting) for setting in re.findall(r"`(\w+: [^`]+)`", message)]


def built_table(config, target):
    plan = built(config, target)
    Path("cells.json").write_text(json.dumps(Outputs(plan).manifests[target]))
    summarise_manifest(Path("cells.json"), Path("summary.csv"))
    return read_table(Path("summary.csv")).set_index("method")


def table_source(entry, shots=3, queries=6, fold=0):
    """The tasks of a `kind: table` entry, as every method gets them."""
    plan = planned({"datasets": {"data": entry}, "lava": {"shots": [shots], "methods": ["ridge"]}})
    for run in plan.work_for(["lava_regression"]):
        if run.stage == "prepare":
            finish(run)
    source = plan.cells["lava_regression"][0].runs[fold].candidates[0].setup["source"]
    return source.build(queries=queries, device=CPU, precision=None)
