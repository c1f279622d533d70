"""Copied rows in a table, and which stored tables are read again after an upgrade."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from checkouts import TINY_LAVA
from own_data import SHOPS, built, panel, planned, saved, shops, table_source

from metarepro.errors import InputError
from metarepro.store.revisions import REVISIONS

RNG = np.random.default_rng(0)
CLEAN = panel()
DOSES = CLEAN.assign(price=CLEAN["day"] % 3, day=0)


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def codes(levels, rows=800):
    return RNG.integers(levels, size=rows)


@pytest.mark.parametrize(
    ("clean", "copied", "keys"),
    [
        (CLEAN, slice(None), {"inputs": ["price"]}),
        (CLEAN, slice(None, None, 20), {}),
        (CLEAN, slice(40), {"order": "day"}),
        (CLEAN, slice(None), {"order": "rows"}),
        (CLEAN.round(1), slice(None), {"inputs": ["price"], "order": "day"}),
        (CLEAN.assign(sales=codes(2)), slice(None), {}),
        (DOSES.assign(sales=RNG.normal(size=800)), slice(None), {}),
        (shops(), slice(None, None, 3), {}),
    ],
)
def test_copies_stop_the_run_and_can_be_dropped_or_kept(clean, copied, keys):
    wanted = table_source(saved(clean, **keys)).table
    entry = saved(pd.concat([clean, clean[copied]]), **keys)
    with pytest.raises(InputError, match=f"{len(clean[copied])} of .* rows repeat.*`copies: drop`"):
        table_source(entry)
    dropped = table_source(entry | {"copies": "drop"}).table
    assert np.array_equal(dropped.values, wanted.values) and np.array_equal(dropped.times, wanted.times)
    assert table_source(entry | {"copies": "keep"}).sizes.sum() == len(clean) + len(clean[copied])


@pytest.mark.parametrize(
    "frame",
    [
        CLEAN.assign(price=codes(3), sales=codes(5)),
        CLEAN.assign(price=(price := codes(5)), sales=price // 2),
        CLEAN.assign(price=price, sales=100 * (CLEAN.index // 40) + 10 * price + codes(3)),
        CLEAN.assign(price=codes(2), sales=np.log1p(RNG.geometric(0.1, 800))),
        CLEAN.assign(price=CLEAN["price"] * (is_open := codes(3) > 0), sales=CLEAN["sales"] * is_open),
        CLEAN.round(0),
        CLEAN.round(1),
    ],
)
def test_rows_that_agree_by_chance_are_no_copies(frame):
    frame = frame.assign(day=frame.index // 40)
    assert frame.duplicated().any() and table_source(saved(frame)).sizes.sum() == len(frame)


def stored_by_revision_1(monkeypatch, entry):
    config = {"datasets": {"shops": entry}, "lava": TINY_LAVA | {"methods": ["ridge"], "seeds": 1, "steps": 2}}
    config["lava_tables"] = {"baselines": ["support_mean"]}
    with monkeypatch.context() as earlier:
        earlier.setitem(REVISIONS, "table", 1)
        for check in ("require_no_copies", "require_no_sequence"):
            earlier.setattr(f"metarepro.data.kinds.table.{check}", lambda *_: None)
        built(config, "lava_regression")
    return config


def stages_to_run(config):
    return {run.stage for run in planned(config).work_for(["lava_regression"])}


@pytest.mark.parametrize(
    ("frame", "keys", "is_spared"),
    [
        (CLEAN, {"folds": 1}, True),
        (CLEAN, {"order": "day"}, True),
        (panel(8, 100), {"order": "day"}, True),
        (panel(8, 40), {"order": "day"}, False),
        (CLEAN.assign(day=CLEAN["day"] // 2), {"order": "day"}, False),
        (pd.concat([CLEAN, CLEAN]), {"folds": 1}, False),
    ],
)
def test_only_tables_whose_numbers_change_are_made_again(monkeypatch, frame, keys, is_spared):
    stages = stages_to_run(stored_by_revision_1(monkeypatch, saved(frame, **keys)))
    assert stages == (set() if is_spared else {"prepare", "meta_train", "score_table", "fit_baseline"})


def test_a_table_that_lost_rows_to_gaps_in_inputs_is_made_again(monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("metarepro.data.kinds.table.filled_gaps", lambda _: ["Dropped 1 for missing values: price 1."])
        config = stored_by_revision_1(monkeypatch, saved(CLEAN, folds=1))
    assert "prepare" in stages_to_run(config)


def test_a_stored_sequence_asks_for_an_order_and_a_random_one_keeps_its_runs(monkeypatch):
    config = stored_by_revision_1(monkeypatch, saved(CLEAN.assign(sales=CLEAN["price"].cumsum()), folds=1))
    Path("shops.csv").unlink()
    with pytest.raises(InputError, match="follow one another"):
        planned(config)
    assert not stages_to_run(config | {"datasets": {"shops": SHOPS | {"order": "random", "folds": 1}}})
