"""Intervals cover the choice of classes and seeds, and every lead is paired."""

from pathlib import Path

import false_winners
import numpy as np
import pandas as pd
import pytest
from builders import CPU
from checkouts import TINY_IMAGES, TINY_TASML
from hypothesis import given
from hypothesis import strategies as st
from own_data import built_table, faces, planned, write_birds
from scipy import stats

from metarepro.evidence.intervals import NO_TASK, episode_interval, interval
from metarepro.evidence.leads import lead
from metarepro.randomness import draw_classes, stream
from metarepro.reporting.table_files import with_scores
from metarepro.tasml.targets import draw_targets


def episodes(seed, count, classes, ways):
    rng = stream(seed)
    drawn = draw_classes(rng, count, classes, ways)
    values = rng.normal(0, 3, classes)[drawn].mean(1) + rng.normal(size=count)
    return false_winners.row(values, "accuracy", drawn)["scores"].frame, drawn


@given(st.integers(0, 99), st.integers(2, 5), st.integers(1, 8))
def test_the_interval_over_classes_is_the_jackknife(seed, ways, more):
    scores, drawn = episodes(seed, 200, count := ways + more, ways)
    means = np.array([scores["value"][(drawn != one).all(1)].mean() for one in range(count)])
    spread = np.sqrt((count - 1) / count * np.square(means - means.mean()).sum())
    assert interval(scores) == pytest.approx(stats.t.ppf(0.975, count - 1) * spread)


def test_more_episodes_of_the_same_classes_shrink_only_the_interval_over_episodes():
    scores, _ = episodes(0, 20_000, 20, 5)
    assert episode_interval(scores) < episode_interval(scores[:2000]) / 3
    assert interval(scores) == pytest.approx(interval(scores[:2000]), rel=0.15)


def test_as_many_test_classes_as_ways_give_no_interval():
    assert np.isnan(interval(episodes(0, 100, 5, 5)[0]))


def test_seeds_widen_an_interval_by_their_own_spread():
    scores, _ = episodes(0, 500, 20, 5)
    alike, apart = (
        pd.concat(scores.assign(seed=s, value=scores["value"] + gap * s) for s in range(3)) for gap in (0, 500)
    )
    assert interval(alike) == pytest.approx(interval(scores))
    assert interval(apart) == pytest.approx(stats.t.ppf(0.975, 2) * 500 / 3**0.5, rel=1e-3)
    only_seeds = pd.DataFrame({"seed": range(3), "task": NO_TASK, "value": [0, 500, 1000]})
    assert interval(only_seeds) == pytest.approx(interval(apart), rel=1e-3) and np.isnan(interval(only_seeds[:1]))


def test_noise_has_no_winner_though_the_interval_over_episodes_often_names_one():
    few, many = (false_winners.rates(false_winners.noise_embeddings, 50, classes, 300) for classes in (6, 20))
    assert max(few[1], many[1]) <= 0.065 and few[2] > 0.2


@pytest.mark.parametrize("sizes", [(8, 1), (20, 5)])
def test_a_table_of_noise_has_no_winner(sizes):
    assert false_winners.rates(false_winners.noise_table, 300, *sizes)[1] <= 0.065


def test_a_true_lead_is_found_nearly_as_often_as_by_the_classes_own_leads():
    """No test at this level can find it in more than 81%."""
    assert false_winners.rates(false_winners.true_lead, 200, 20, 1000)[0] > 0.7


def test_a_table_knows_each_episodes_classes_and_pairs_any_two_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = faces(60)
    np.savez("faces.npz", x=x + 2 * np.random.default_rng(0).normal(size=x.shape), y=y)
    tasml = TINY_TASML | {"methods": ["raw", "centroid", "maml"], "targets": 30, "shards": 2, "seeds": 2}
    config = {"datasets": {"faces": {"kind": "embeddings", "path": "faces.npz"}}, "tasml": tasml}
    built_table(config, "tasml_accuracy")
    raw, centroid, maml = (row for _, row in with_scores(Path("summary.csv")).iterrows())
    source = planned(config).cells["tasml_accuracy"][0].runs[0].adaptation.setup["source"]
    source = source.with_options(store=next(Path("results/runs").glob("prepare-*"))).build(device=CPU, precision=None)
    first_test_class = source.data.class_ids("test")[0]
    for _, scored in raw["scores"].frame.iterrows():
        rows = draw_targets(source, scored["seed"], "test", [scored["task"]])[0, :5, 0]
        classes = np.searchsorted(source.data.starts, rows, side="right") - 1 - first_test_class
        assert scored["classes"].split() == list(map(str, classes))

    paired = centroid["scores"].frame.assign(value=lambda own: own["value"] - raw["scores"].frame["value"].to_numpy())
    assert lead(centroid, raw) == pytest.approx((centroid["mean"] - raw["mean"], interval(paired)), abs=1e-3)
    assert lead(centroid, raw).ci95 < (centroid["ci95"] + raw["ci95"]) / 2
    assert lead(raw, maml).ci95 == lead(maml, raw).ci95 and "One seed" not in maml["note"]


def test_an_image_episodes_classes_are_those_that_were_scored_and_one_seed_is_noted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_birds(tmp_path / "birds", classes=20, images=4)
    images = TINY_IMAGES | {"ways": 2, "methods": ["protonet"], "test_tasks": 20}
    config = {"datasets": {"birds": {"kind": "images", "path": "birds"}}, "lava_images": images}
    assert "One seed: the intervals leave out" in built_table(config, "lava_images")["note"].item()
    source = planned(config).cells["lava_images"][0].runs[0].trained.setup["source"]
    source = source.with_options(store=next(Path("results/runs").glob("prepare-*"))).build(device=CPU, precision=None)
    classes = source.sample(stream("test"), 20, "test")[:, :2, 0] // 4 - source.data.class_ids("test")[0]
    known = with_scores(Path("summary.csv"))["scores"].item().frame["classes"]
    assert known.tolist() == [f"{first} {second}" for first, second in classes]
