"""PLDA: its metric against the equations, and its row against the simple baselines."""

import numpy as np
import pytest
import torch
from checkouts import TINY_TASML
from hypothesis import given
from hypothesis import strategies as st
from own_data import built_table, planned
from scipy import linalg

import metarepro
from metarepro.errors import InputError
from metarepro.learners.plda import Spreads


@given(st.integers(2, 12), st.integers(1, 5), st.sampled_from([0.1, 10]), st.sampled_from([0.3, 10]), st.integers(1, 5))
def test_the_metric_is_that_of_its_equations(classes, rows, shrinkage, floor, shots):
    x = np.random.default_rng(classes).normal(size=(classes, 1 + rows, 6)) * np.arange(1, 7)
    means = x.mean(1)
    within = np.cov((x - means[:, None]).reshape(-1, 6).T, bias=True)
    between, axes = linalg.eigh(means.T @ means / classes, within + shrinkage * within.trace() / 6 * np.eye(6))
    between += floor * between.mean()
    wanted = axes * between / (between + 1 / shots) @ axes.T
    metric = Spreads(torch.from_numpy(x)).metric(shrinkage, floor, shots).numpy()
    np.testing.assert_allclose(metric @ metric.T, 6 * wanted / wanted.trace(), atol=1e-4)


def test_classes_without_any_spread_give_a_finite_metric():
    assert Spreads(torch.eye(4)[:, None].expand(-1, 3, -1)).metric(0.1, 0.3, 1).isfinite().all()


def test_it_ignores_what_varies_within_classes_and_tasml_tuned_chooses_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(55, 1, 16)) + rng.normal(size=(55, 30, 16)) * np.repeat([0.4, 4], 8)
    np.savez("data.npz", x=x[:50].reshape(-1, 16), y=np.arange(50).repeat(30))
    tasml = TINY_TASML | {"methods": ["centroid", "plda", "tasml_plda", "plda_protonet", "tasml_tuned"], "targets": 10}
    tasml |= {"validation_tasks": 20, "candidates": [{"nearest": True}, {"learner": "plda", "nearest": True}]}
    config = {"name": "mine", "datasets": {"data": {"kind": "embeddings", "path": "data.npz"}}, "tasml": tasml}
    table = built_table(config, "tasml_accuracy")
    assert (table["mean"][1:] - table["mean"]["centroid"] > [30, 30, 15, 30]).all()
    assert np.isnan(table["budget"]["plda"])
    assert "validation classes: learner plda" in table["note"]["tasml_tuned"]
    for method in ("plda", "tasml_tuned"):
        adapted = metarepro.train(config, "data", method, 1).adapt(x[50:, 0], range(5))
        assert (adapted.predict(x[50:, 1:].reshape(-1, 16)) == np.arange(5).repeat(29)).mean() > 0.6
    beside = planned(config | {"tasml": tasml | {"methods": ["protonet", "plda_protonet"], "candidates": [{}]}})
    protonet, both = (cell.runs[0] for cell in beside.cells["tasml_accuracy"])
    assert both.adaptation.start.beside.key == protonet.candidates[0].start.key
    with pytest.raises(InputError, match="tasml.candidates: 'lda' is not available here. Did you mean 'plda'"):
        planned(config | {"tasml": tasml | {"candidates": [{"learner": "lda"}]}})
