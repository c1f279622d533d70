"""`centroid`, `logistic` and `protonet`, and any learner as a row of `tasml_accuracy`."""

from pathlib import Path

import numpy as np
import pytest
import torch
from builders import CPU, embedding_store, episodes_setup
from checkouts import TINY_TASML
from hypothesis import given
from hypothesis import strategies as st
from own_data import built_table, faces, planned
from scipy import optimize, special

import metarepro
from metarepro.errors import InputError
from metarepro.registry import CENTROID, LOGISTIC, MLP, PROTONET, with_loss
from metarepro.training.setup import assemble, initial_params

FACES = {"name": "mine", "datasets": {"faces": {"kind": "embeddings", "path": "faces.npz"}}}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = faces(60)
    # Far from the origin, where centring matters.
    np.savez("faces.npz", x=x + np.random.default_rng(0).normal(size=x.shape) + 5, y=y)


def predictions(learner, store, shots, seed=0, model=None):
    setup = episodes_setup(store, shots) | {"learner": with_loss(learner, "squared_error")[0]}
    learner, source = assemble(setup | {"model": model or MLP.with_options(width=0, depth=0)}, CPU)
    support, query = source.build(torch.from_numpy(source.sample(np.random.default_rng(seed), 1, "test")))
    predicted = learner.predict(learner.adapt(initial_params(learner, 0), support), query.x)
    return (tensor[0].double().numpy() for tensor in (*support, query.x, predicted))


@given(st.integers(1, 8), st.integers(0, 99), st.sampled_from([0.001, 0.1, 10]))
def test_logistic_reaches_the_minimum_of_its_objective(tmp_path, shots, seed, penalty):
    x, y, queries, logits = predictions(LOGISTIC.with_options(penalty=penalty), embedding_store(tmp_path), shots, seed)

    def objective(flat):
        weights = flat.reshape(-1, 5)
        logs = special.log_softmax(x @ weights, 1)
        return penalty / 2 * flat @ flat - (y * logs).sum(), (penalty * weights + x.T @ (np.exp(logs) - y)).ravel()

    best = optimize.minimize(objective, np.zeros(160), jac=True, method="L-BFGS-B", tol=1e-14).x.reshape(-1, 5)
    np.testing.assert_allclose(special.softmax(logits, 1), special.softmax(queries @ best, 1), atol=5e-3)


def test_the_centroid_takes_the_largest_cosine_and_protonet_starts_as_it(tmp_path):
    x, y, queries, cosines = predictions(CENTROID, store := embedding_store(tmp_path), 3)
    means = np.stack([x[y[:, label] == 1].mean(0) for label in range(5)])
    np.testing.assert_allclose(cosines, queries @ means.T / np.linalg.norm(means, axis=1), atol=1e-6)
    *_, logits = predictions(PROTONET, store, 3, model=episodes_setup(store)["model"])
    np.testing.assert_allclose(logits, 10 * cosines, atol=1e-5)


def test_they_are_there_by_default_tuned_on_validation_and_ahead_where_centring_matters():
    table = built_table(
        FACES | {"tasml": TINY_TASML | {"targets": 20, "candidates": [{}, {"ridge": 1}]}}, "tasml_accuracy"
    )
    assert table["mean"]["centroid"] > table["mean"]["raw"]
    assert "validation classes: penalty" in table["note"]["logistic"] and "classes: rate" in table["note"]["protonet"]
    assert table["trials"]["protonet"] == table["trials"]["tasml_tuned"] == 2
    assert table.index[table["budget"].isna()].tolist() == ["raw", "centroid", "logistic", "plda"]
    assert table["budget"].nunique() == 1


@pytest.mark.parametrize("method", ["centroid", "logistic", "protonet"])
def test_each_has_a_model_file_for_any_number_of_classes(method):
    model, (x, y) = (
        metarepro.train(FACES | {"tasml": TINY_TASML | {"methods": [method]}}, "faces", method, 1),
        faces(7, seed=1),
    )
    assert (model.adapt(x[:-40] + 5, y[:-40]).predict(x[-40:] + 5) == y[-40:]).mean() > 0.9


DISTANCES = """
from metarepro.learners.base import Learner
from metarepro.plugins import register_learner

@register_learner("{name}"{option})
class Distances(Learner):
    def adapt(self, params, support):
        return params | {{"means": support.y.mT @ self.model.features(params, support.x) / support.y.sum(1)[..., None]}}

    def predict(self, adapted, x):
        return -10 * (self.model.features(adapted, x)[:, :, None] - adapted["means"][:, None]).square().sum(-1)
"""


@pytest.mark.parametrize(
    ("name", "option", "loss"),
    [
        ("distances", "", "cross entropy"),
        ("protonet", "", "cross entropy"),
        ("squares", ', loss="squared_error"', "squared error"),
    ],
)
def test_any_learner_is_a_row_with_or_without_tasml_and_under_its_own_loss(name, option, loss):
    Path(f"own_{name}.py").write_text(DISTANCES.format(name=name, option=option))
    methods = ["ls", name, f"tasml_{name}", "maml"]
    config = FACES | {"plugins": [f"own_{name}.py"], "tasml": TINY_TASML | {"methods": methods}}
    table = built_table(config, "tasml_accuracy")
    assert table.index.tolist() == methods and table["baseline"].tolist() == ["", "ls", name, "ls"]
    assert f"{name} is trained by {loss}" in table["note"][name] and "by squared error" in table["note"]["maml"]
    setup = planned(config).cells["tasml_accuracy"][1].runs[0].adaptation.start.setup
    assert (setup["learner"].factory, setup["loss"].name) == ("Distances", loss.replace(" ", "_"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"tasml": {"methods": ["protonets"]}},
            "tasml.methods: 'protonets' is not available here. Did you mean 'protonet'",
        ),
        (
            {"tasml": {"options": {"maml": {"loss": "hinge"}}}},
            "tasml.options.maml.loss: Input should be 'squared_error' or",
        ),
        ({"lava": {"datasets": ["sine"], "methods": ["protonet"]}}, "which is for classes only"),
    ],
)
def test_a_wrong_method_or_loss_is_named(changes, message):
    with pytest.raises(InputError, match=message):
        planned(FACES | changes)
