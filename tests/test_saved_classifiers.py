"""What a saved classifier makes of a user's support and images: probabilities, unequal shots and tensors."""

import numpy as np
import pandas as pd
import pytest
import torch
from checkouts import TINY_IMAGES, TINY_TASML
from hypothesis import given
from hypothesis import strategies as st

import metarepro
from metarepro.errors import InputError
from metarepro.saved.classification import MOST_SUBSETS, balanced_subsets
from metarepro.saved.temperature import best_scale

WIDTH, ROWS = 24, 60


def classes(count, seed):
    """(classes, rows, width), overlapping so much that one shot gets about half of five classes right."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, 1, WIDTH)) + 1.5 * rng.normal(size=(count, ROWS, WIDTH))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    np.savez(folder / "data.npz", x=classes(150, 0).reshape(-1, WIDTH), y=np.arange(150).repeat(ROWS))
    return folder


@pytest.fixture(autouse=True)
def in_project(project, monkeypatch):
    monkeypatch.chdir(project)


def trained(method):
    tasml = TINY_TASML | {"methods": [method], "validation_tasks": 50}
    config = {"name": "mine", "datasets": {"data": {"kind": "embeddings", "path": "data.npz"}}, "tasml": tasml}
    return metarepro.train(config, "data", method, 1)


def on_new_classes(model, shots, episodes=20):
    """Probabilities (episodes, classes, queries, classes)."""
    found = []
    for x in classes(5 * episodes, 1).reshape(episodes, 5, ROWS, WIDTH):
        support = np.concatenate([rows[:count] for rows, count in zip(x, shots, strict=True)])
        found.append(model.adapt(support, np.arange(5).repeat(shots)).predict_proba(x[:, 20:].reshape(-1, WIDTH)))
    return np.reshape(found, (episodes, 5, -1, 5))


def recall(shares):
    return (shares.argmax(-1) == np.arange(5)[:, None]).mean((0, 2))


@pytest.mark.parametrize("method", ["raw", "plda", "tasml"])
@pytest.mark.parametrize("shots", [1, 10])
def test_confidence_is_accuracy_on_new_classes_at_any_number_of_shots(method, shots):
    shares = on_new_classes(trained(method), [shots] * 5)
    assert shares.max(-1).mean() == pytest.approx(recall(shares).mean(), abs=0.05)


@pytest.mark.parametrize("method", ["raw", "centroid", "ls", "tasml", "maml"])
def test_more_shots_of_other_classes_do_not_sink_the_rare_ones(method):
    model = trained(method)
    equal, unequal = (recall(on_new_classes(model, shots, 10)) for shots in ([1] * 5, [1, 1, 5, 20, 20]))
    assert unequal[:2].mean() > equal[:2].mean() - 0.03 and unequal.mean() > equal.mean() - 0.03


@given(st.lists(st.integers(1, 80), min_size=1, max_size=5), st.integers(0, 9))
def test_every_subset_is_balanced_and_together_they_use_all_rows_that_fit(counts, seed):
    codes = np.random.default_rng(seed).permutation(np.arange(len(counts)).repeat(counts))
    subsets = balanced_subsets(codes)
    assert all(len(set(one)) == len(one) and set(np.bincount(codes[one])) == {min(counts)} for one in subsets)
    assert np.bincount(codes[np.unique(subsets)]).tolist() == np.minimum(counts, MOST_SUBSETS * min(counts)).tolist()


def test_validation_without_a_mistake_does_not_give_certainty():
    y = torch.eye(2).repeat(50, 1)
    assert (best_scale(y, y) * y).softmax(1).max() == pytest.approx(0.995, abs=0.002)


def test_probabilities_come_in_the_kind_of_the_queries_and_agree_with_the_labels():
    x = classes(3, 2)
    adapted, queries = trained("raw").adapt(x[:, 0], ["tern", "auk", "gull"]), x[:, 1:9].reshape(-1, WIDTH)
    frame = adapted.predict_proba(pd.DataFrame(queries, index=range(50, 74)))
    assert list(frame) == list(adapted.classes) == ["auk", "gull", "tern"] and frame.index[0] == 50
    assert frame.idxmax(axis=1).tolist() == adapted.predict(queries).tolist()
    np.testing.assert_allclose(frame.sum(axis=1), 1)
    np.testing.assert_allclose(adapted.predict_proba(torch.tensor(queries)).numpy(), frame, atol=1e-6)


def test_images_may_be_tensors_with_their_channels_first():
    grid = TINY_IMAGES | {"datasets": ["glyphs"], "methods": ["lava"]}
    model = metarepro.train({"name": "mine", "lava_images": grid}, "glyphs", "conv4_lava", 1)
    images = np.random.default_rng(0).integers(256, size=(4, 30, 40, 3), dtype=np.uint8)
    first, wanted = torch.from_numpy(images).permute(0, 3, 1, 2), model.inputs.encode(images, "x")
    for given_as in (first, first / 255, list(first.numpy()), images / 255):
        assert model.inputs.encode(given_as, "x").equal(wanted)
    assert model.inputs.encode(first[:, :1], "x").equal(model.inputs.encode(images[..., 0], "x"))
    adapted = model.adapt(first, ["a", "b", "b", "b"])
    assert adapted.predict_proba(first).shape == (4, 2)
    for wrong, message in [(first / 64 - 2, "Do not normalise"), (first[0], "even of one"), (images[0], "even of one")]:
        with pytest.raises(InputError, match=message):
            adapted.predict(wrong)
