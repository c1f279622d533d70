"""Time in tables: what a support is, what is held out, and when a table must say."""

import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from checkouts import TINY_LAVA
from hypothesis import given
from hypothesis import strategies as st
from own_data import SHOPS, built_table, panel, planned, saved, shops, table_source

from metarepro.data.splits import TEST
from metarepro.data.stores.labelled import SPLITS
from metarepro.errors import InputError
from metarepro.randomness import stream

LAVA = TINY_LAVA | {"methods": ["ridge"], "seeds": 1, "shots": [3], "steps": 2}
ASKS = "follow one another.*`order: random`"


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def config_of(entry):
    return {"datasets": {"shops": entry}, "lava": LAVA}


def walks(tasks=20, rows=40, price_effect=0):
    frame = panel(tasks, rows)
    steps = np.random.default_rng(1).normal(size=(tasks, rows))
    return frame.assign(sales=steps.cumsum(1).ravel() + price_effect * frame["price"])


def days_of(source, recipes):
    return source.table.values[1][recipes[..., 0]]


def folds(entry):
    return len(planned(config_of(entry)).cells["lava_regression"][0].runs)


@given(st.sampled_from(["time", "tasks"]), st.integers(1, 4), st.integers(1, 7), st.integers(9, 40), st.integers(0, 99))
def test_no_query_is_at_or_before_its_supports_last_time(holdout, shots, queries, days, seed):
    rng = np.random.default_rng(seed)
    frame = panel(6, days, seed)
    frame = frame.loc[frame.index.repeat(rng.integers(1, 2 + seed % 4, len(frame)))]
    frame = frame.assign(price=rng.normal(size=len(frame))).sample(frac=1, random_state=seed)
    source = table_source(saved(frame, order="day", holdout=holdout), shots, queries)
    task_of = np.repeat(source.tasks, source.sizes)
    for part, split in enumerate(SPLITS):
        drawn, held_out = source.sample(stream(seed), 50, split), source.held_out(1000, split)
        for recipes in (drawn, source.with_all_queries(drawn[0])[None], *held_out):
            times, rows = days_of(source, recipes), recipes[..., 0]
            assert (times[:, :shots].max(1) < times[:, shots:].min(1)).all()
            assert (np.ptp(task_of[rows], axis=1) == 0).all()
            assert (source.parts[source.segment_of(rows[:, shots:])] == part).all()
        scored = np.concatenate([recipes[:, shots:].ravel() for recipes in held_out])
        assert len(set(scored)) == len(scored)


@pytest.mark.parametrize("keys", [{"folds": 3}, {"holdout": "tasks"}, {"folds": 3, "order": "rows"}])
def test_each_task_of_a_short_panel_is_predicted_once_from_its_first_rows(keys):
    entry, tested = saved(panel(18, 10), order="day") | keys, []
    for fold in range(keys.get("folds", 5)):
        source = table_source(entry, fold=fold)
        for split in ("val", "test"):
            (recipes,) = source.held_out(100, split)
            assert (days_of(source, recipes) == np.arange(10)).all()
            assert (days_of(source, source.sample(stream(0), 20, split))[:, :3] == [0, 1, 2]).all()
        tested += source.units(recipes).tolist()
    assert sorted(tested) == list(range(18))


def test_a_split_file_with_an_order_holds_out_its_tasks():
    Path("split.csv").write_text("task,split\ns00,train\ns01,test\ns02,val\n")
    source = table_source(saved(panel(3, 10), order="day", split="split.csv"))
    assert source.held_out(10, "test")[0].ravel().tolist() == list(range(10, 20))


def test_a_short_panel_can_hold_out_time():
    entry = saved(panel(18, 10), order="day")
    source = table_source(entry)
    assert days_of(source, source.held_out(100, "test")[0]).tolist() == [[5, 6, 7, 8, 9]] * 18
    assert days_of(source, source.sample(stream(0), 200, "train")).max() == 5
    table = built_table(config_of(entry), "lava_regression")
    assert (table["n"] == 18).all() and table["note"].str.contains("Support: a window").all()


def test_the_tasks_of_a_panel_whose_test_period_holds_one_window_count_apart():
    source = table_source(saved(panel(18, 20), order="day"))
    (recipes,) = source.held_out(100, "test")
    assert days_of(source, recipes)[0].tolist() == [16, 17, 18, 19] and len(set(source.units(recipes))) == 18


def test_the_order_of_rows_holds_out_the_end_of_every_task():
    source = table_source(saved(pd.concat([panel(3, 50), panel(6, 100)[300:]]), order="rows"))
    assert source.sizes[source.parts == TEST].tolist() == [10, 10, 10, 20, 20, 20]


def test_a_task_with_nothing_after_its_first_rows_can_be_dropped():
    frame = panel(6, 10)
    frame.loc[2:9, "day"] = 2
    source = table_source(saved(frame, order="day", folds=1, small_tasks="drop"))
    assert source.tasks.tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "frame", [walks(), walks(18, 10), walks(4, 100), walks().sort_values("day"), walks(price_effect=100)]
)
def test_rows_that_follow_one_another_need_an_order(frame):
    with pytest.raises(InputError, match=ASKS):
        table_source(saved(frame, inputs=["price"]))


@given(st.integers(4, 30), st.integers(4, 12), st.integers(0, 999), st.sampled_from([1, 9]))
def test_rows_in_no_order_need_none(tasks, rows, seed, power):
    frame = walks(tasks, rows).sample(frac=1, random_state=seed)
    source = table_source(saved(frame.assign(sales=frame["sales"] ** power)))
    assert source.table.times is None and source.sizes.sum() == len(frame)


def test_the_real_tables_need_an_order(real_data):
    zipfile.ZipFile(real_data / "beijing-air-quality.zip").extractall("air")
    for path, task, column, output in [
        (real_data / "gapminder.tsv", "country", "gdpPercap", "lifeExp"),
        (real_data / "parkinsons-telemonitoring.tsv", "subject#", "HNR", "total_UPDRS"),
        ("air/**/*.csv", "station", "SO2", "PM2.5"),
    ]:
        with pytest.raises(InputError, match=ASKS):
            table_source({"kind": "table", "path": str(path), "task": task, "inputs": [column], "outputs": [output]})


def test_a_random_order_answers_the_question_for_as_long_as_it_is_set():
    assert table_source(saved(walks(), order="random")).table.times is None
    with pytest.raises(InputError, match=ASKS):
        planned(config_of(SHOPS))


def test_random_supports_flatter_a_random_walk_and_the_notes_say_which_they_were():
    random, first = (
        built_table(config_of(saved(walks(), order=order, folds=2)), "lava_regression").loc["support_mean"]
        for order in ("random", "day")
    )
    series = walks()["sales"].to_numpy().reshape(20, 40)
    assert first["mean"] == pytest.approx(((series[:, 3:] - series[:, :3].mean(1, keepdims=True)) ** 2).mean(), 1e-4)
    assert random["mean"] < 0.7 * first["mean"]
    assert "Support: random rows" in random["note"] and "Support: the first rows" in first["note"]


def test_the_built_in_air_quality_names_its_support():
    cell = planned({"lava": {"datasets": ["air_quality"]}}).cells["lava_regression"][0]
    assert sum(note.startswith("Support: random hours of a window") for note in cell.notes) == 1


@pytest.mark.parametrize(
    ("tasks", "keys", "wanted"),
    [(4, {}, 4), (97, {}, 5), (98, {}, 1), (12, {"folds": 1}, 1), (12, {"folds": 3}, 3), (12, {"order": "day"}, 1)],
)
def test_folds_are_the_default_where_under_20_tasks_would_test(tasks, keys, wanted):
    assert folds(saved(panel(tasks, 5), **keys)) == wanted


def test_tasks_that_are_left_out_do_not_count_towards_one_split():
    frame = panel(100, 5)
    frame.loc[:13, "sales"] = np.nan
    assert folds(saved(frame)) == 1 and folds(saved(frame, small_tasks="drop")) == 5


def test_the_number_of_tasks_is_remembered_without_the_data():
    assert folds(saved(shops())) == 5
    Path("shops.csv").unlink()
    assert folds(SHOPS) == 5
    assert folds(saved(shops(tasks=100))) == 1
