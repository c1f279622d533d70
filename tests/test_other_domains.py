"""`train_on` and `tasml.test_ways`: testing on classes, and on numbers of classes, unlike those of training."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from checkouts import TINY_IMAGES, TINY_TASML
from own_data import SHOPS, built, built_table, faces, planned, write_birds
from PIL import Image

import metarepro
from metarepro.data.stores.labelled import LabelledSet
from metarepro.errors import InputError

FACES = {"kind": "embeddings", "path": "faces.npz"}
SEVEN = {"kind": "embeddings", "path": "seven.npz"}
BOTH = {"faces": FACES, "seven": SEVEN | {"train_on": "faces"}}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("faces.npz", **dict(zip("xy", faces(), strict=True)))
    np.savez("seven.npz", **dict(zip("xy", faces(7, seed=1), strict=True)))


def on_seven(entries=BOTH, **tasml):
    return {"datasets": entries, "tasml": TINY_TASML | {"datasets": ["seven"]} | tasml}


def stores(config, target="tasml_accuracy"):
    """By data set."""
    built(config, target)
    return {folder.name.split("-")[1]: LabelledSet(folder) for folder in Path("results/runs").glob("prepare-*")}


@pytest.mark.parametrize("test_ways", [None, 3, 7])
def test_seven_classes_are_tested_by_every_method_in_tasks_of_any_size(test_ways):
    candidates = [{"nearest": True}, {"learner": "plda_protonet"}]
    table = built_table(on_seven(test_ways=test_ways, candidates=candidates), "tasml_accuracy")
    assert len(table) > 10 and (table["mean"] > 80).all()
    assert table["note"].str.contains("tuned on faces, and tested on every class of seven").all()
    assert table["note"].str.contains(f"tested on {test_ways}-way").all() == bool(test_ways)
    assert set(pd.read_parquet("summary.scores.parquet")["classes"].str.split().map(len)) == {test_ways or 5}


def test_test_ways_changes_the_tasks_that_are_scored_and_no_training():
    x, y = faces(7, seed=1)
    np.savez("seven.npz", x=np.random.default_rng(0).normal(size=x.shape), y=y)
    for ways in (2, 7):
        table = built_table(on_seven(methods=["ls", "tasml"], targets=10, test_ways=ways), "tasml_accuracy")
        np.testing.assert_allclose(table["mean"], 100 / ways, atol=5)
        assert table["note"].str.startswith(f"No better than chance, {100 / ways:.3g}%").all()
    assert [len(list(Path("results/runs").glob(f"{rule}-*"))) for rule in ("pretrain", "draw_bank")] == [1, 1]


def test_only_the_other_set_trains_and_what_it_holds_is_not_tested():
    (x, _), (own_x, own_y) = faces(), faces(7, seed=1)
    np.savez("seven.npz", x=np.r_[own_x, x], y=np.r_[own_y, ["again"] * len(x)])
    found = stores(config := on_seven(methods=["raw"]))
    known, joined = found["faces"], found["seven"]
    rows = known.starts[known.class_ids("test")[0]]
    assert joined.classes[:-8] == known.classes[:-6] and (joined.x[:rows] == known.x[:rows]).all()
    assert len(joined.class_ids("test")) == 8 and len(joined.x) == len(x) + len(own_x)
    note = built_table(config, "tasml_accuracy")["note"].item()
    assert f"Left out {rows} test examples" in note and "also name classes of `train_on`" in note


def test_images_are_prepared_at_the_size_of_those_that_train():
    write_birds(Path("birds"), classes=14, images=4)
    for label, number in np.ndindex(3, 4):
        Path(f"scans/s{label}").mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (30, 20), (80 * label, number, 0)).save(f"scans/s{label}/{number}.png")
    datasets = {"birds": {"kind": "images", "path": "birds"}}
    datasets["scans"] = {"kind": "images", "path": "scans", "train_on": "birds"}
    grid = TINY_IMAGES | {"datasets": ["scans"], "methods": ["anil"], "ways": 2}
    scans = stores({"datasets": datasets, "lava_images": grid}, "lava_images")["scans"]
    assert scans.x.shape[1:] == (8, 8, 3) and [one.name for one in scans.classes[-3:]] == ["s0", "s1", "s2"]
    assert scans.x[-1, 0, 0].tolist() == [160, 3, 0]


def test_a_small_set_alone_is_pointed_to_train_on_and_can_be_tested_without_training():
    with pytest.raises(InputError, match="the test split has 1 classes.*`train_on`"):
        built(on_seven({"seven": SEVEN}), "tasml_accuracy")
    config = on_seven({"seven": SEVEN | {"train_on": "nothing"}}, seeds=2, centre=True)
    assert built_table(config, "tasml_accuracy")["mean"]["raw"] > 80
    (path,) = built(config, "models").models
    assert set(planned(config).cells) == {"tasml_accuracy", "tasml_rate"}
    adapted = metarepro.load(path).adapt(np.eye(12)[:2], ["a", "b"])
    assert adapted.predict(np.eye(12)[:2]).tolist() == ["a", "b"]
    with pytest.raises(InputError, match="That needs validation classes"):
        adapted.predict_proba(np.eye(12))


@pytest.mark.parametrize(
    ("seven", "tasml", "message"),
    [
        ({"train_on": "face"}, {}, "train_on: 'face' is not available here. Did you mean 'faces'"),
        ({"train_on": "glyphs"}, {}, "'glyphs' must hold embeddings too"),
        ({"train_on": "seven"}, {}, "have no `train_on` of its own"),
        ({"split": "faces.npz"}, {}, "remove `split`"),
        (SHOPS, {"datasets": ["faces"]}, "only images and embeddings"),
        ({}, {"test_ways": 8}, "the test split has 7 classes, and a task needs 8"),
        ({}, {"test_ways": 7, "methods": ["maml"]}, "maml learns a head for 5 classes"),
        ({"path": "narrow.npz"}, {}, "have 9 numbers, and those of its `train_on` 12"),
    ],
)
def test_what_cannot_be_tested_is_named(seven, tasml, message):
    np.savez("narrow.npz", **dict(zip("xy", faces(7, width=9), strict=True)))
    with pytest.raises(InputError, match=message):
        built(on_seven(BOTH | {"seven": BOTH["seven"] | seven}, **{"methods": ["raw"]} | tasml), "tasml_accuracy")


def test_a_published_number_stands_only_beside_five_way_tests():
    for test_ways, beside in [(5, True), (20, False)]:
        plan = planned({"tasml": {"datasets": ["leo_mini"], "test_ways": test_ways}})
        assert any(cell.paper for cell in plan.cells["tasml_accuracy"]) == beside
