"""Tables as people have them: other encodings, packed, with dates in any style, and with stand-ins for gaps."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from own_data import SHOPS, advised, panel, planned, prepared, refusal, saved

from metarepro.data.readers import columns, dates, formats
from metarepro.data.splits import TEST
from metarepro.data.stores.stand_ins import stand_ins
from metarepro.data.stores.table import Table
from metarepro.jobs.making import finish
from metarepro.store.notes import read_notes
from metarepro.store.revisions import REVISIONS

ROWS = panel(tasks=6).assign(shop=lambda frame: frame["shop"].str.replace("s05", "Zürich €"))
ENTRY = SHOPS | {"inputs": ["price"], "order": "day"}
MONTHS = pd.date_range("2019-06-01", periods=40, freq="MS")
DAYS = pd.date_range("2023-12-05", periods=40, freq="5D")
HOURS = pd.date_range("2024-01-30", periods=40, freq="6h")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def content(entry):
    table = Table(prepared(entry), 0)
    return table.values.tobytes(), table.times.tolist(), table.task_names


def written(frame, **changes):
    return saved(frame, **ENTRY | changes)


@pytest.fixture
def clean():
    return content(written(ROWS))


def dated(times, style):
    """The rows in no order, with their days written in this style."""
    days = np.array(times.strftime(style) if isinstance(style, str) else list(map(style, times)))
    return ROWS.assign(day=days[ROWS["day"]]).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.csv", {"encoding": "cp1252"}),
        ("a.txt", {"encoding": "utf-16", "sep": "\t"}),
        ("a.csv", {"encoding": "utf-16-le"}),
        ("a.csv.gz", {"encoding": "cp1252", "sep": ";", "decimal": ",", "float_format": "%.4f"}),
        *((f"a.csv.{ending}", {}) for ending in ("GZ", "bz2", "xz", "zip")),
    ],
)
def test_text_reads_the_same_in_any_encoding_and_packing(clean, monkeypatch, name, options):
    # The first accent then comes many blocks into the file.
    monkeypatch.setattr(formats, "BLOCK", 256)
    ROWS.to_csv(name, index=False, **options)
    assert content(ENTRY | {"path": name}) == clean


def test_zstandard_is_read_and_windows_text_is_noted(clean):
    with pa.output_stream("a.csv.zst") as file:
        file.write(ROWS.to_csv().encode("cp1252"))
    assert content(ENTRY | {"path": "a.csv.zst"}) == clean
    assert "a.csv.zst is read as Windows-1252" in read_notes(prepared(ENTRY | {"path": "a.csv.zst"}))[0]


@pytest.mark.parametrize("ending", ["gz", "bz2", "xz", "zip"])
def test_a_packed_file_that_was_cut_short_is_refused(ending):
    ROWS.to_csv(path := Path(f"a.csv.{ending}"))
    path.write_bytes(path.read_bytes()[:-40])
    assert str(path) in refusal(ENTRY | {"path": str(path)})


def test_a_workbook_under_another_ending_is_not_taken_for_text(clean):
    ROWS.to_excel("a.xlsx")
    Path("a.xlsx").rename("a.csv")
    assert "give it the ending of its format" in refusal(ENTRY | {"path": "a.csv"})


@pytest.mark.parametrize(
    ("name", "save", "kind"),
    [
        ("a.feather", pd.DataFrame.to_feather, "a Feather file"),
        ("a.pkl.gz", pd.DataFrame.to_pickle, "a pickle"),
        ("a.json", pd.DataFrame.to_json, "a JSON file"),
        ("a.jsonl", lambda frame, name: frame.to_json(name, orient="records", lines=True), "a JSON Lines file"),
        ("a.dta", lambda frame, name: frame.to_stata(name, version=118), "a Stata file"),
        ("a.npz", lambda frame, name: np.savez(name, **{key: frame[key].tolist() for key in frame}), "a NumPy archive"),
    ],
)
def test_another_format_is_named_with_the_line_that_converts_it(clean, name, save, kind):
    save(ROWS, name)
    message, line = refusal(ENTRY | {"path": name}).split("\n")
    assert f"{name} is {kind}" in message
    exec(line.strip(), {})
    found = Table(prepared(ENTRY | {"path": "a.parquet"}), 0)
    np.testing.assert_allclose(found.values.ravel(), np.frombuffer(clean[0]))


def test_the_pattern_that_is_advised_for_a_folder_reads_it(clean):
    Path("data [old]/2024").mkdir(parents=True)
    for shop, rows in ROWS.groupby("shop"):
        rows.to_parquet(f"data [old]/2024/{shop}.parquet")
    (pattern,) = re.findall("'(.*)'", refusal(ENTRY | {"path": "data [old]"}))
    assert content(ENTRY | {"path": pattern}) == clean


def test_files_named_like_splits_can_be_the_split():
    Path("data").mkdir()
    for name, rows in {"train": ROWS[:120], "val": ROWS[120:160], "test": ROWS[160:]}.items():
        rows.to_csv(f"data/{name}.csv")
    entry = ENTRY | {"path": "data/*.csv"}
    assert "set `split` to their folder" in read_notes(prepared(entry))[0]
    table = Table(prepared(entry | {"split": "data"}), 0)
    tested = table.segments.tasks[table.segments.parts[0] == TEST]
    assert [table.task_names[task] for task in tested] == ["s04", "Zürich €"]


@pytest.mark.parametrize(
    ("times", "style"),
    [
        *((MONTHS, style) for style in ["%m.%Y", "%m/%Y", "%b %Y", "%B %Y", "%b-%y", "%Y%m", "%Y.%m", "%d %b %Y"]),
        *((DAYS, style) for style in ["%d%m%Y", "%m%d%Y", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y"]),
        *((DAYS, style) for style in ["%B %d, %Y", "%a, %d %b %Y", "%d%b%Y", "%m/%d/%y"]),
        *((HOURS, style) for style in ["%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d%m%Y%H%M"]),
        (MONTHS, lambda time: float(f"{time:%m.%Y}")),
        (DAYS, lambda time: int(f"{time:%d%m%Y}")),
        (DAYS, lambda time: f"{time.month}/{time.day}/{time.year}"),
        (pd.date_range("2010", periods=40, freq="QS"), lambda time: f"Q{time.quarter} {time.year}"),
        (pd.date_range("2020-10", periods=40, freq="W"), "%G-W%V"),
        # A spreadsheet's day numbers, and counts, are no dates in disguise.
        (pd.date_range("2012-01", periods=40, freq="9D"), lambda time: (time - pd.Timestamp("1899-12-30")).days),
        (MONTHS, lambda time: round(time.year + (time.month - 1) / 12, 3)),
        (HOURS, lambda time: int(time.timestamp())),
    ],
)
def test_dates_with_one_reading_are_put_in_their_true_order(clean, times, style):
    assert content(written(dated(times, style))) == clean


def test_dates_held_as_numbers_or_spread_over_files_are_too(clean):
    dated(MONTHS, lambda time: float(f"{time:%m.%Y}")).to_parquet("a.parquet")
    assert content(ENTRY | {"path": "a.parquet"}) == clean
    rows = dated(DAYS, "%d/%m/%Y")
    # Alone, the first file could be read month first.
    for name, part in rows.groupby(rows["day"] > "13"):
        part.to_csv(f"part-{name}.csv")
    assert content(ENTRY | {"path": "part-*.csv"}) == clean


@pytest.mark.parametrize(
    ("times", "style"),
    [
        *((MONTHS + pd.to_timedelta(np.arange(40) * 5 % 12, "D"), style) for style in ["%d/%m/%Y", "%m%d%Y"]),
        (DAYS, "%d.%m.%y"),
        (DAYS, "%d%m%y"),
        (MONTHS, "%m%Y"),
    ],
)
def test_dates_with_two_readings_stop_and_offer_the_right_format(clean, times, style):
    message = refusal(entry := written(dated(times, style)))
    assert "Set `date_format`" in message and f'"{style}"' in message
    assert content(entry | {"date_format": style}) == clean


@pytest.mark.parametrize(
    "days",
    [[f"{2020 + n // 12}.{n % 12 + 1}" for n in range(40)], [f"{n % 30 + 20}.{2020 + n // 30}" for n in range(40)]],
)
def test_months_and_weeks_written_as_decimals_stop_unless_they_are_numbers(days):
    entry = written(ROWS.assign(day=np.array(days)[ROWS["day"]]))
    (setting,) = advised(refusal(entry))
    assert Table(prepared(entry | setting), 0).times.max() == len(set(map(float, days))) - 1


@pytest.mark.parametrize(("style", "wrong"), [("%d%m%Y", "32012024"), ("%d %b %Y", "soon"), ("%Y-%m-%d", "5/1/2024")])
def test_one_wrong_date_is_named(style, wrong):
    rows = dated(DAYS, style)
    rows.iloc[7, rows.columns.get_loc("day")] = wrong
    assert f"'{wrong}' is not a date like" in refusal(written(rows))


@pytest.mark.parametrize("hour", [lambda time: time.hour, lambda time: f"{time.hour}:00", "%I:%M %p", "%H.%M.%S"])
@pytest.mark.parametrize("date_format", [None, "%d/%m/%Y"])
def test_a_date_may_stand_beside_an_hour(clean, hour, date_format):
    rows = dated(HOURS, "%d/%m/%Y").assign(hour=dated(HOURS, hour)["day"])
    assert content(written(rows, order=["day", "hour"], date_format=date_format)) == clean


def test_a_year_may_stand_beside_the_name_of_a_month(clean):
    rows = dated(MONTHS, "%B").assign(year=dated(MONTHS, "%Y")["day"])
    assert content(written(rows, order=["year", "day"])) == clean


@pytest.mark.parametrize(("column", "value"), [("sales", -9999), ("price", 999.9), ("sales", -99), ("price", 1e20)])
def test_a_stand_in_stops_and_each_advised_setting_settles_it(column, value):
    rows = ROWS.astype(object)
    rows.loc[3, "sales"] = "NA"
    wanted = content(written(rows.assign(**{column: rows[column].mask(rows.index == 100)})))
    rows.loc[100, column] = value
    message = refusal(entry := written(rows))
    assert f"row 102, column '{column}'" in message
    as_gap, as_measured = advised(message)
    assert content(entry | as_gap) == wanted
    assert value in np.frombuffer(content(entry | as_measured)[0])


def test_a_stand_in_of_single_precision_can_be_settled_too():
    ROWS.assign(price=ROWS["price"].mask(ROWS.index == 5, -999.9).astype("f4")).to_parquet("a.parquet")
    as_gap, _ = advised(refusal(entry := ENTRY | {"path": "a.parquet"}))
    assert np.isnan(np.frombuffer(content(entry | as_gap)[0])).sum() == 1


@pytest.mark.parametrize(
    ("values", "found"),
    [
        ([1, 2, 3, 4, 5, 99], [99]),
        ([-9999, -8888, 3, 20, np.nan], [-9999, -8888]),
        ([-999, 0, 50_000], [-999]),
        ([-200, -200, *range(2, 1500, 3)], [-200]),
        ([2, 400, 957, 999], []),
        ([998, 999, 1000, 1001], []),
        ([-1, -1, 0, 1, 1], []),
        ([-1, -1, *range(30)], []),
        ([0, 0, 0, 5000], []),
    ],
)
def test_only_values_that_lie_apart_are_stand_ins(values, found):
    assert stand_ins(np.array(values, float)) == found


@given(
    st.integers(0, 10**6), st.sampled_from(["normal", "exponential", "lognormal"]), st.integers(0, 5), st.integers(0, 2)
)
def test_measurements_are_not_taken_for_stand_ins(seed, law, magnitude, digits):
    values = getattr(np.random.default_rng(seed), law)(size=500) * 10**magnitude
    assert not stand_ins(values.round(digits))


@pytest.mark.parametrize(
    "style", ["EUR {:.0f}", "USD{:.1f}", "R$ {:.1f}", "Rs. {:,.0f}", "pH {:.1f}", "{:.0f} kr", "${:.0f}"]
)
def test_an_amount_with_its_unit_is_no_category(style):
    message = refusal(entry := written(ROWS.assign(price=(ROWS["price"] * 3 + 20).map(style.format))))
    assert "row 2, column 'price'" in message and "Write the number alone" in message
    assert Table(prepared(entry | {"categorical": ["price"]}), 0).inputs[0].categories


@pytest.mark.parametrize("names", [["Zone 1", "Zone 2"], ["A1", "B2"], ["EUR", "USD"], ["Web 2.0", "print", "radio"]])
def test_names_with_digits_are_still_categories(names):
    table = Table(prepared(written(ROWS.assign(price=np.resize(names, len(ROWS))))), 0)
    assert sorted(table.inputs[0].categories) == sorted(names)


def test_the_advice_on_a_word_for_gaps_keeps_the_usual_words():
    rows = ROWS.astype(object)
    rows.loc[[3, 9], "sales"] = ["n.d.", "NA"]
    (as_gap,) = advised(refusal(entry := written(rows)))
    assert Table(prepared(entry | as_gap), 0).values.shape[1] == len(ROWS) - 2


@pytest.mark.parametrize(
    ("rows", "is_misread"),
    [
        (dated(DAYS, "%Y%m%d"), False),
        (dated(MONTHS, "%m.%Y"), True),
        (ROWS.assign(sales=ROWS["sales"].mask(ROWS.index == 9, -9999)), True),
        (ROWS.assign(price=ROWS["price"].map("EUR {:.0f}".format)), True),
    ],
)
def test_only_a_table_that_was_misread_is_read_again_after_an_upgrade(monkeypatch, rows, is_misread):
    config = {"datasets": {"data": written(rows, folds=1)}, "lava": {"shots": [3]}}

    def to_read():
        return [run for run in planned(config).pending.values() if run.stage == "prepare"]

    with monkeypatch.context() as before:
        before.setitem(REVISIONS, "table", 1)
        before.setattr(columns.Gathered, "refuse_stand_ins", lambda *_: None)
        before.setattr(columns, "amounts_among", lambda _: [])
        before.setattr(dates.Times, "settle", lambda _: None)
        finish(*to_read())
    # Neither another config nor a move hides the file from the check.
    planned({"lava": {"datasets": ["sine"]}})
    config["datasets"]["data"]["path"] = str(Path("shops.csv").rename("moved.csv"))
    assert bool(to_read()) == is_misread
