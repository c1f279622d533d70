"""`metarepro.compare`: one table, whose every number follows from the predictions and the model files beside it."""

import html
import re
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from checkouts import TINY_LAVA
from hypothesis import given
from hypothesis import strategies as st
from own_data import shops
from scipy import stats

import metarepro
from metarepro.errors import InputError
from metarepro.registry import FITTED
from metarepro.training.calibration import LEVELS, quantiles

pytestmark = pytest.mark.xdist_group("compare")

FRAME = shops(tasks=60, least=12).assign(shop=lambda rows: rows["shop"].str[1:].astype(int) * 7)
FRAME = FRAME.reindex([-1, *FRAME.index]).astype({"shop": "Int64"}).rename(index=lambda row: f"r{row}")
FRAME.loc[FRAME.index[5::40], "price"] = -999
COLUMNS = {"task": "shop", "inputs": ["price", "day"], "outputs": "sales"}
CONFIG = {"lava": TINY_LAVA | {"methods": ["gp"], "seeds": 1, "steps": 20, "validation_tasks": 100, "test_tasks": 200}}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("notebook")):
        return metarepro.compare(FRAME, **COLUMNS, shots=5, folds=2, missing=[-999, "gone"], config=CONFIG, cores=2)


def model_of(result, method):
    return metarepro.load(result.folder / f"models/table-{method}-5shot.safetensors")


def test_the_table_follows_from_the_predictions(result):
    rows, table = result.predictions, result.table.set_index("method")
    assert set(table.index) == {"gp", "pooled_mlp", *FITTED} and table["mean"].is_monotonic_increasing
    assert result.winner.method == table.index[0] and (table["n"] == 60).all()
    assert FRAME.loc[rows["row"], ["shop", "sales"]].to_numpy().tolist() == rows[["task", "actual"]].to_numpy().tolist()
    errors = rows["predicted"] - rows["actual"]
    measures = {"mean": errors**2, "mae": errors.abs(), "coverage": rows["actual"].between(rows["low"], rows["high"])}
    measures["variance"] = (rows["actual"] - FRAME.groupby("shop")["sales"].mean().mean()) ** 2
    by_task = pd.DataFrame(measures).groupby([rows["method"], rows["task"]], observed=True).mean()
    wanted = by_task.groupby("method", observed=True).mean().loc[table.index]
    wanted = wanted.assign(rmse=wanted["mean"] ** 0.5, r2=1 - wanted["mean"] / wanted.pop("variance"))
    np.testing.assert_allclose(table[wanted.columns], wanted, rtol=1e-3, atol=1e-5)
    within_shops = FRAME.groupby("shop")["sales"].var().mean()
    assert table["mean"]["support_mean"] == pytest.approx(within_shops * (1 + 1 / 5), rel=0.1)
    assert table["mean"]["mixed_effects"] < table["mean"]["per_task_ridge"] < table["mean"]["support_mean"]


def test_the_gain_is_paired_over_the_baseline_that_each_fold_prefers(result):
    rows, gp = result.predictions, result.table.set_index("method").loc["gp"]
    errors = ((rows["predicted"] - rows["actual"]) ** 2).groupby([rows["method"], rows["fold"], rows["task"]]).mean()
    names = gp["baseline"].split(" / ")
    choices = [(first, second) for first in names for second in names if {first, second} == set(names)]
    tests = [stats.ttest_rel(pd.concat([errors[a][0], errors[b][1]]), errors["gp"]) for a, b in choices]
    found = [[np.mean(ends := test.confidence_interval()), np.ptp(ends) / 2] for test in tests]
    assert pytest.approx([gp["gain"], gp["gain_ci95"]], rel=1e-3) in found


def test_each_model_file_gives_its_rows_predictions_on_our_episodes(result):
    episodes = result.episodes.query("fold == 0")
    assert not set(episodes.query("role == 'train'")["task"]) & set(episodes.query("role == 'query'")["task"])
    support = FRAME.loc[episodes.query("episode == 3 and role == 'support'")["row"]]
    for method, rows in result.predictions.query("fold == 0 and episode == 3").groupby("method", observed=True):
        adapted, queries = model_of(result, method).adapt(support, support["sales"]), FRAME.loc[rows["row"]]
        found = np.c_[adapted.predict(queries), *adapted.predict_interval(queries)]
        np.testing.assert_allclose(found, rows[["predicted", "low", "high"]], atol=0.01, err_msg=method)


def test_intervals_hold_their_share_of_new_tasks_rows_with_any_support(result):
    assert result.table["coverage"].between(0.85, 0.97).all()
    tasks = [rows for _, rows in shops(tasks=40, least=30, seed=1).groupby("shop")]
    for model in (model_of(result, method) for method in ("gp", "pooled_offset")):
        widths = []
        for shots in (0, 1, 12):
            ends = [model.adapt(rows[:shots], rows["sales"][:shots]).predict_interval(rows[12:]) for rows in tasks]
            inside = [rows["sales"][12:].between(*both).mean() for rows, both in zip(tasks, ends, strict=True)]
            assert np.mean(inside) > 0.8, (model.method, shots)
            widths.append(np.mean([(high - low).mean() for low, high in ends]))
        assert widths[0] > 2 * widths[1] > 2 * widths[2]


@given(st.integers(0, 20), st.sampled_from([0.5, 0.9]))
def test_each_task_weighs_the_same_and_few_alike_errors_widen_an_interval(seed, level):
    rng, place = np.random.default_rng(seed), np.searchsorted(LEVELS, level - 1e-9)
    units = np.arange(8).repeat(2000)
    errors = rng.uniform(size=len(units))
    assert quantiles(errors, units)[place] == pytest.approx(level, abs=0.02)
    assert quantiles(units + errors, units)[place] > 8 * level + 0.1
    more = np.r_[np.arange(len(units)), np.tile(np.arange(2000), 5)]
    np.testing.assert_allclose(
        quantiles((units + errors)[more], units[more]), quantiles(units + errors, units), atol=0.01
    )


def test_a_model_takes_gaps_new_categories_and_outputs_in_any_order(result):
    model, rows = model_of(result, "gp"), FRAME[FRAME["shop"] == 14]
    adapted = model.adapt(rows[:5], rows["sales"][:5])
    assert model.adapt(rows[:5], rows["sales"][:5][::-1]).predict(rows).equals(adapted.predict(rows))
    gaps = adapted.predict(pd.DataFrame({"price": [np.nan, None, -999, "-999.0", "GONE", " "], "day": "Mon"}))
    assert gaps.notna().all() and gaps.round(2).nunique() == 1
    assert adapted.predict(pd.DataFrame({"price": 1, "day": ["Fri", None]})).notna().all()
    assert model.adapt([], []).predict(rows).equals(model.adapt(rows[:0], rows["sales"][:0]).predict(rows))
    with pytest.raises(InputError, match="column 'sales', row 1: '-999' is not a finite number"):
        model.adapt(rows[:2], [1, -999])
    with pytest.raises(InputError, match="such as 0.9"):
        adapted.predict_interval(rows, 90)


def test_the_reports_lines_use_the_winner(result):
    page, rows = result.report.read_text(), FRAME[FRAME["shop"] == 14]
    names = {"support": rows[:5], "rows": rows[5:]}
    with chdir(result.folder.parents[1]):
        exec(html.unescape(re.search("<pre>(.*?)</pre>", page, re.DOTALL)[1]), names)
    assert names["model"].method == result.winner.method and (names["low"] < names["predicted"]).all()
    assert "<code>mixed_effects</code>: A linear mixed model" in page


@pytest.mark.parametrize(
    ("frame", "keys", "message"),
    [
        (FRAME, {"inputs": ["prize"]}, "The frame has no column 'prize'"),
        (FRAME, {"fold": 2}, "fold: unknown key"),
        (FRAME, {"shots": 40}, "a task needs 41 complete rows"),
        (FRAME.to_numpy(), {}, "takes a pandas DataFrame"),
        (FRAME.assign(sales=FRAME["sales"] > 5000), {}, "Outputs are numbers"),
        (FRAME.assign(sales=np.where(FRAME["sales"] > 5000, "Yes", "no")), {}, "as 1 and 0"),
    ],
)
def test_a_mistake_is_named_before_anything_trains(tmp_path, monkeypatch, frame, keys, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=message):
        metarepro.compare(frame, **COLUMNS | {"missing": [-999]} | keys)
    assert not list(tmp_path.glob("results/runs/meta_train*"))
