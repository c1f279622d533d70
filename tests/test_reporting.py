import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from metarepro.reporting.figures import draw, footer
from metarepro.reporting.summary import summarise_manifest
from metarepro.reporting.table_files import read_table, write_task_scores
from metarepro.reporting.text_tables import write_text_tables
from metarepro.store.scores import write_scores
from metarepro.targets.base import drawing


@pytest.fixture
def summarised(tmp_path):
    def run(name, values, metric):
        """values[seed][episode]; two episodes in a row belong to one task."""
        (folder := tmp_path / name).mkdir()
        rows = [{"seed": s, "task": e // 2, "metric": metric, "value": v} for (s, e), v in np.ndenumerate(values)]
        write_scores(folder, rows)
        return [{"folder": str(folder)}]

    def table(values, baseline=None, unit="seeds", metric="mse", dataset="sine"):
        cell = {"labels": {"dataset": dataset, "method": "lava", "shots": 5}, "runs": run("ours", values, metric)}
        cell |= {"steps": 9, "unit": unit, "curve": False, "paper": None, "notes": ["Generated data."]}
        cell |= {"noted_in": [], "validation": [], "budget": None, "episodes": None}
        cell["gains"] = {} if baseline is None else {"gain": ["ls", run("theirs", baseline, metric)]}
        (tmp_path / "manifest.json").write_text(json.dumps({"cells": [cell]}))
        summarise_manifest(tmp_path / "manifest.json", path := tmp_path / "lava_sine.csv")
        write_text_tables(path, "Sines", path.with_suffix(".md"), path.with_suffix(".tex"))
        draw(path, "Sines", drawing("comparison"), [])
        return read_table(path).iloc[0], path

    return table


@pytest.mark.parametrize(("metric", "sign"), [("accuracy", 1), ("mse", -1)])
def test_gains_are_paired_and_intervals_are_over_tasks_not_episodes(summarised, metric, sign):
    rng = np.random.default_rng(0)
    baseline = rng.uniform(40, 90, (1, 20))
    ours = baseline + rng.normal(1, 0.5, (1, 20))
    row, _ = summarised(ours, baseline, "tasks", metric)
    by_task = [values.reshape(1, 10, 2).mean((0, 2)) for values in (ours, baseline)]
    low, high = stats.ttest_rel(*by_task).confidence_interval()
    assert [row["gain"], row["gain_ci95"]] == pytest.approx([sign * (low + high) / 2, (high - low) / 2], rel=1e-4)
    assert [row["n"], row["mean"], row["std"]] == pytest.approx([10, ours.mean(), by_task[0].std(ddof=1)], rel=1e-4)


@pytest.mark.parametrize("unit", ["seeds", "tasks"])
def test_a_task_with_more_episodes_weighs_no_more_in_the_mean_than_in_the_gain(summarised, unit):
    row, _ = summarised([[1, 3, 8], [3, 5, 10]], [[20] * 3] * 2, unit)
    assert (row["mean"], row["gain"]) == (6, 14)


def test_a_diverged_seed_is_counted_and_not_averaged_in(summarised):
    row, path = summarised([[1, 1], [np.nan, 100], [3, 3]])
    assert (row["mean"], row["n"], row["diverged"]) == (2, 2, 1)
    assert "(1 diverged)" in path.with_suffix(".md").read_text()
    assert "Generated data. 1 of 3 seeds diverged" in footer(read_table(path))


def test_a_cell_whose_seeds_all_diverged_keeps_its_row(summarised):
    row, path = summarised([[np.nan], [np.inf]], baseline=[[1], [1]])
    assert np.isnan(row["mean"]) and (row["n"], row["diverged"]) == (0, 2)
    assert "| diverged |" in path.with_suffix(".md").read_text()


@pytest.mark.parametrize(
    ("name", "in_csv", "in_markdown", "in_latex"),
    [
        ("=1+1", "'=1+1", "=1+1", "=1+1"),
        ("NA", "NA", "NA", "NA"),
        (
            r"<b>&_%$1\x$",
            r"<b>&_%$1\x$",
            r"\<b\>\&\_%\$1\\x\$",
            r"\textless{}b\textgreater{}\&\_\%\$1\textbackslash{}x\$",
        ),
    ],
)
def test_a_data_sets_name_stays_text(summarised, name, in_csv, in_markdown, in_latex):
    row, path = summarised([[1], [2]], dataset=name)
    assert row["dataset"] == name and f"\n{in_csv}," in path.read_text()
    assert f"| {in_markdown} |" in path.with_suffix(".md").read_text()
    assert f"{{c}}{{{in_latex}}}" in path.with_suffix(".tex").read_text()


@pytest.mark.parametrize("unit", [1e-60, 1, 1e60])
def test_each_tasks_score_is_kept_in_a_few_bytes_in_any_unit(tmp_path, unit):
    values = np.random.default_rng(0).lognormal(size=20_000) * unit
    scores = pd.DataFrame({"seed": 0, "task": range(len(values)), "value": values})
    write_task_scores([scores, scores[:0]], path := tmp_path / "scores.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(path).drop(columns="row"), scores, rtol=1e-7, atol=0)
    assert path.stat().st_size < 4.5 * len(values)
