"""Reading a user's table, and drawing tasks from it."""

import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from checkouts import TINY_LAVA, TINY_TASML
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from own_data import SHOPS, built_table, planned, saved, shops, table_source

from metarepro.data.splits import TEST, TRAIN, VAL, folded_parts
from metarepro.data.stores.labelled import SPLITS
from metarepro.errors import InputError
from metarepro.randomness import stream

with_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def content(entry):
    table = table_source(entry).table
    return table.values.tobytes(), [array.tolist() for array in table.segments], table.inputs, table.outputs


def resaved(frame, path, separator=";", decimal=",", ending="\r\n", title=True, gap=""):
    lines = frame.to_csv(index=False, sep=separator, decimal=decimal, na_rep=gap).splitlines()
    empty = separator * (frame.shape[1] - 1)
    lines = [*(["Report, 2024" + empty, empty] if title else []), *lines[:5], empty, "", " ", *lines[5:], empty]
    Path(path).write_bytes(ending.join(lines).encode("utf-8-sig"))


@with_fixtures
@given(
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.booleans(),
    st.sampled_from(["", "NA", "#N/A", "nan"]),
    st.sampled_from([str, str.upper, " {} ".format]),
)
def test_a_table_reads_the_same_however_it_was_saved(separator, decimal, ending, title, gap, heading):
    frame = shops()
    frame.loc[[3, 40], "price"], frame.loc[50, "day"] = np.nan, None
    resaved(frame.rename(columns=heading).iloc[:, ::-1], "other.csv", separator, decimal, ending, title, gap)
    assert content(SHOPS | {"path": "other.csv"}) == content(saved(frame))


def test_workbooks_parquet_and_several_files_read_as_one_csv_does():
    frame = shops()
    frame.to_excel("shops.xlsx", index=False, startrow=2, startcol=1)
    Path("shops.xlsx").rename("shops.XLSX")
    frame.astype({"day": "category"}).to_parquet("shops.parquet")
    frame[:100].to_csv("part1.tsv", sep="\t")
    frame[100:].iloc[:, ::-1].to_csv("part2.tsv", sep="\t")
    for path in ("shops.XLSX", "shops.parquet", "part*.tsv"):
        assert content(SHOPS | {"path": path}) == content(saved(frame))
    values = table_source(SHOPS).table.values
    assert values[[0, 2]].T.tolist() == frame[["price", "sales"]].to_numpy().tolist()


def test_the_beijing_files_read_the_same_as_published_and_from_a_spreadsheet(real_data):
    zipfile.ZipFile(real_data / "beijing-air-quality.zip").extractall("published")
    files = sorted(Path("published").rglob("PRSA_Data_*.csv"))
    for file in files:
        resaved(pd.read_csv(file), file.name)
    entry = {"kind": "table", "task": "station", "inputs": ["SO2", "TEMP", "wd"], "outputs": ["PM2.5"]}
    entry |= {"order": ["year", "month", "day", "hour"]}
    published, other = (table_source(entry | {"path": path}).table for path in ("published/**/*.csv", "PRSA*.csv"))
    complete = pd.concat(map(pd.read_csv, files)).dropna(subset="PM2.5")
    assert published.values[3].tolist() == complete["PM2.5"].tolist() and len(published.task_names) == 12
    assert np.array_equal(published.values, other.values, equal_nan=True)
    assert np.array_equal(published.times, other.times)


def edited(row, column, value):
    frame = shops().astype(str)
    frame.loc[row - 2, column] = value
    return frame


@pytest.mark.parametrize(
    ("frame", "changes", "message"),
    [
        (shops(), {"inputs": ["prize"]}, "shops.csv has no column 'prize'. Did you mean 'price'?"),
        (edited(9, "price", "twelve"), {}, "shops.csv, row 9, column 'price': 'twelve' is not a plain number"),
        (edited(9, "sales", "inf"), {}, "row 9, column 'sales': 'inf' is infinite"),
        (edited(9, "sales", "1,234"), {}, "row 9, column 'sales': '1,234' has a comma, and"),
        (edited(9, "sales", "1,234.5"), {}, "'1,234.5' is not a plain number. Set `decimal`"),
        (shops(), {"decimal": ","}, 'is not a number with `decimal: ","`'),
        (shops().assign(price="$4"), {}, "'$4' is not a plain number"),
        (edited(9, "shop", "NA"), {}, "row 9, column 'shop': 'NA' may name a task"),
        (edited(9, "shop", "S01"), {}, "'shop' holds both 'S01' and 's01'"),
        (
            edited(9, "shop", "new"),
            {},
            "a task needs 4 complete rows (3 shots and a query), and 'new' have as few as 1",
        ),
        (shops(tasks=3), {"folds": 1}, "the val split gets none of the 3 tasks"),
        (
            shops().assign(price=""),
            {},
            "no complete row among its 375. Leave out the columns with most gaps: price 375",
        ),
        (shops().assign(at="spring"), {"order": "at"}, "row 2, column 'at': 'spring' is not a number or a known kind"),
        (shops().assign(at=1), {"order": "at"}, "no task has 3 complete rows and then a later one in the train period"),
        (shops().assign(id=range(375)), {"inputs": ["id"], "categorical": ["id"]}, "'id' has over 200 categories"),
        (shops(), {"inputs": ["Sales"]}, "the output 'sales' is also the `task` or one of the `inputs`"),
        (shops(), {"split": "split.csv", "folds": 3}, "`split` and `folds` each decide the split"),
        (shops(), {"order": "price", "folds": 3, "holdout": "time"}, "`folds` holds out tasks"),
        (shops(), {"order": "random", "holdout": "time"}, "`holdout: time` needs `order`"),
        (shops().assign(at=1), {"order": "at", "folds": 3}, "have no row that is later than their first 3"),
        (shops(), {"order": False}, "should be in quotes"),
        (shops(), {"flip": True}, "`kind: table` takes no `flip`"),
    ],
)
def test_a_problem_is_named_with_its_place_and_a_remedy(frame, changes, message):
    with pytest.raises(InputError, match=re.escape(message)):
        table_source(saved(frame, **changes))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"title\nshop,price,day,sales\na,1,Mon,2\n\n \na,x,Mon,2\n", "row 6, column 'price'"),
        (b"shop,price,day,sales\na,1,Mon,2\na,1,5,Mon,2\n", "row 3 has 5 cells, and the header has 4"),
        (b"shop;price;day;sales\na;1.500;Mon;2\n", "'1.500' may be a fraction, or may be thousands"),
        (b"shop,price,day,sales\ncaf\x81,1,Mon,2\n", "is not text in UTF-8"),
        (b"shop,price,price,day,sales\n", "has 2 columns named 'price'"),
        (b"shop,price,day,sales\n", "has no complete row"),
        (b'shop,price,day,sales,note\na,1,Mon,2,"oh\na,1,Mon,2,\n', "row 2 opens a quote"),
        (b"", "is empty"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(text, message):
    Path("shops.csv").write_bytes(text)
    with pytest.raises(InputError, match=re.escape(message)):
        table_source(SHOPS)


def test_options_settle_what_a_file_leaves_open():
    frame = shops().assign(at=pd.date_range("2024-01-01", periods=375)[::-1])
    frame.loc[7, "price"] = np.nan
    wanted = content(saved(frame, order="at"))
    spelled = frame.assign(at=frame["at"].dt.strftime("%d/%m/%Y"), sales=frame["sales"].map("{:,.2f}".format))
    spelled.loc[7, "price"], spelled.loc[9, "shop"] = -999, "S01"
    options = {"date_format": "%d/%m/%Y", "decimal": ".", "missing": [-999], "similar_names": "merge"}
    assert content(saved(spelled, order="at", **options)) == wanted


@with_fixtures
@given(st.integers(1, 6), st.integers(0, 100))
def test_a_task_needs_one_row_more_than_its_support_and_never_queries_it(shots, seed):
    source = table_source(saved(shops()), shots)
    tasks = []
    for split in SPLITS:
        for recipes in (source.sample(stream(seed), 200, split), *source.held_out(30, split)):
            rows = recipes[..., 0]
            assert (np.ptp(source.segment_of(rows), axis=1) == 0).all()
            assert ((rows[:, :shots, None] == rows[:, None]).sum(2) == 1).all()
        tasks += set(np.concatenate([source.units(recipes) for recipes in source.held_out(30, split)]))
    assert sorted(tasks) == list(range(25))
    for recipe in [
        *(group[0] for group in source.held_out(30, "test")),
        source.with_all_queries(recipes[0, : shots + 1]),
    ]:
        assert sorted(recipe[:, 0]) == np.flatnonzero(shops()["shop"] == shops()["shop"][recipe[0, 0]]).tolist()


@pytest.mark.parametrize(("tasks", "units"), [(3, range(8, 21)), (25, [25])])
def test_with_an_order_nothing_is_learned_from_the_future(tasks, units):
    frame = shops(tasks, least=1000 // tasks)
    frame["price"] = frame.groupby("shop").cumcount() / frame.groupby("shop")["shop"].transform("size")
    source = table_source(saved(frame.sample(frac=1, random_state=0), order="price"))
    times = {split: source.table.values[0][source.sample(stream(0), 3000, split)[..., 0]] for split in SPLITS}
    assert times["train"].max() < times["val"].min() and times["val"].max() < times["test"].min()
    assert all((part[:, :3].max(1) < part[:, 3:].min(1)).all() for part in times.values())
    assert source.table.inputs[0].mean == pytest.approx(0.32, abs=0.02)
    windows = source.held_out(1000, "test")
    queries = np.concatenate([group[:, 3:].ravel() for group in windows])
    assert len(set(queries)) == len(queries) == source.sizes[source.parts == TEST].sum() - 3 * tasks
    assert len(set(np.concatenate([source.units(group) for group in windows]))) in units


@given(st.integers(2, 10), st.integers(0, 50), st.integers(0, 100))
def test_folds_test_every_task_once(folds, more, seed):
    parts = folded_parts(folds + 2 + more, seed, folds)
    assert ((parts == TEST).sum(0) == 1).all()
    assert all((parts == part).any(1).all() for part in (TRAIN, VAL, TEST))


def test_a_split_file_fixes_the_tasks_and_only_training_rows_set_the_scale():
    frame = shops(tasks=6).assign(same=0.1)
    frame.loc[frame["shop"] == "s05", ["price", "same", "day"]] = 1e6, 7, "Sun"
    Path("split.csv").write_text("Task,split\nS00,train\ns01,train\ns02,train\ns03,val\ns04,test\ns05,test\n")
    source = table_source(saved(frame, split="split.csv", inputs=["price", "same", "day"]))
    assert source.parts.tolist() == [TRAIN, TRAIN, TRAIN, VAL, TEST, TEST]
    x = source.points(torch.arange(len(frame))).x
    assert x[:33, 0].mean() == pytest.approx(0, abs=1e-6) and (x[:, 1] == 0).all()
    assert x[:, 2:].sum(1).tolist() == (frame["day"] != "Sun").tolist()


def test_a_table_too_large_to_encode_at_once_gives_the_same_tasks(monkeypatch):
    whole, rows = table_source(saved(shops())), torch.arange(375).reshape(5, 75).flip(1)
    monkeypatch.setattr("metarepro.data.tasks.table.MOST_ENCODED_NUMBERS", 0)
    torch.testing.assert_close(table_source(SHOPS).points(rows), whole.points(rows), rtol=0, atol=0)


def test_a_changed_file_or_a_new_match_reruns_and_planning_needs_no_data():
    def runs():
        return {run.key for run in planned({"datasets": {"shops": SHOPS | {"path": "*.csv"}}}).pending.values()}

    shops().to_csv("a.csv")
    first = runs()
    shops(seed=1).to_csv("b.csv")
    second = runs()
    shops(seed=2).to_csv("b.csv")
    third = runs()
    assert first and not first & second and not second & third
    shops().to_csv("a copy.csv")
    with pytest.raises(InputError, match="a copy.csv and a.csv are the same"):
        runs()
    for file in Path().glob("*.csv"):
        file.unlink()
    assert runs() == third


def test_tasml_on_a_table_counts_each_task_once():
    config = {"datasets": {"shops": saved(shops())}, "lava": TINY_LAVA, "tasml": TINY_TASML | {"targets": 12}}
    config["tasml_learners"] = {"datasets": ["shops"], "regression_learners": ["ridge"], "regression_shots": [5]}
    table = built_table(config, "tasml_learners")
    assert table.index.tolist() == ["ridge", "tasml_ridge"] and table["n"].between(3, 5).all()
    assert (table["mean"] > 10).all() and np.isfinite(table["gain"]["tasml_ridge"])
