"""A table's baselines and `gp`, against their textbook forms and against data whose truth is known."""

import numpy as np
import pandas as pd
import pytest
import torch
from builders import random_tasks, small_learner
from hypothesis import given
from hypothesis import strategies as st
from own_data import saved, shops, table_source
from torch.testing import assert_close

from metarepro.networks.losses import SquaredError
from metarepro.networks.mlp import mlp
from metarepro.randomness import stream
from metarepro.registry import FITTED
from metarepro.tensors import Points
from metarepro.training.baselines import linear
from metarepro.training.baselines.boosted_trees import boosted_trees
from metarepro.training.baselines.fitting import Fitting
from metarepro.training.baselines.mixed_effects import mixed_effects
from metarepro.training.baselines.per_task_gp import per_task_gp


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fitting(name, source):
    model = mlp(source.inputs, source.outputs, width=1, depth=0, context=0, precision=None)
    return Fitting(source, FITTED[name].build(model=model, loss=SquaredError()), [], 200)


def drawn(function, tasks=150, rows=20):
    """Sales are `function` of the prices (tasks, rows), plus noise of variance 0.25."""
    rng = np.random.default_rng(0)
    price = rng.normal(size=(tasks, rows))
    sales = function(price, rng) + 0.5 * rng.normal(size=price.shape)
    frame = pd.DataFrame({"shop": np.arange(tasks).repeat(rows), "price": price.ravel(), "sales": sales.ravel()})
    return table_source(saved(frame, inputs=["price"], order="random", folds=1), shots=8)


def test_the_ridge_baselines_agree_with_least_squares():
    source = table_source(saved(shops(), folds=1), shots=5)
    tasks = source.build(torch.from_numpy(source.sample(stream(0), 1, "test")))

    def ridge(points, weights, penalty):
        x, y = (tensor.double().numpy().reshape(len(weights), -1) for tensor in points)
        design = np.vstack([np.c_[x, np.ones(len(x))] * weights[:, None] ** 0.5, penalty**0.5 * np.eye(4, 5)])
        fit = np.linalg.lstsq(design, np.vstack([y * weights[:, None] ** 0.5, np.zeros((4, 1))]))[0]
        return tasks.query.x[0].numpy() @ fit[:4] + fit[4]

    def ours(name, params):
        learner = fitting(name, source).learner
        return learner.predict(learner.adapt(params, tasks.support), tasks.query.x)[0]

    np.testing.assert_allclose(
        ours("per_task_ridge", {"penalty": 0.3}), ridge(tasks.support, np.ones(5), 0.3), atol=1e-6
    )
    rows, weights = source.training_rows()
    wanted = ridge(source.points(torch.from_numpy(rows)), weights / 16, 0.01)
    params = linear.ridge_regressions(source)["penalty 0.01"] | {"share": 0}
    np.testing.assert_allclose(ours("pooled_linear", params), wanted, atol=1e-6)


def test_the_mixed_model_finds_the_variances_that_made_the_data():
    def lines(price, rng):
        level, slope = rng.multivariate_normal([3, 2], [[4, 1.5], [1.5, 1]], len(price)).T[..., None]
        return level + slope * price

    source = drawn(lines, tasks=600, rows=12)
    (params,), chosen = mixed_effects(fitting("mixed_effects", source))
    variance, root = float(source.variances), params["effects"][0]
    assert chosen == "full covariance"
    assert float(params["noise"]) * variance == pytest.approx(0.25, rel=0.07)
    assert float(params["slopes"]) * variance**0.5 == pytest.approx(2, rel=0.07)
    np.testing.assert_allclose(root @ root.T * variance, [[4, 1.5], [1.5, 1]], rtol=0.2)


def test_the_plain_gp_finds_the_noise_and_follows_curves_that_no_line_does():
    source = drawn(lambda price, rng: 3 * np.sin(1.5 * price + rng.uniform(0, 7, (len(price), 1))))
    curved, straight = fitting("per_task_gp", source), fitting("mixed_effects", source)
    (params,) = per_task_gp(curved).by_seed
    assert float(params["noise"] * source.variances) == pytest.approx(0.25, rel=0.15)
    assert curved.errors(params) < 0.35 * straight.errors(mixed_effects(straight).by_seed[0])


def test_the_trees_learn_a_shared_step_and_take_each_tasks_offset():
    source = drawn(lambda price, rng: 6 * (abs(price) > 1) + rng.normal(0, 2, (len(price), 1)))
    trees = fitting("boosted_trees", source)
    (params,) = boosted_trees(trees).by_seed
    assert params["share"] > 0.8 and 0.25 < trees.errors(params) < 0.5
    assert bytes(params["trees0"]).startswith(b"tree\n")


@given(shots=st.integers(0, 6), seed=st.integers(0, 50))
def test_gp_gives_the_conditional_normal_distribution(shots, seed):
    learner, params = small_learner("gp")
    support, query = random_tasks(shots=shots, seed=seed)
    joint = learner.prior_at(params, torch.cat([support.x, query.x], 1))
    distances = (joint.places[..., None, :] - joint.places[..., None, :, :]).square().sum(-1)
    covariance = joint.features @ joint.features.mT + joint.amplitude[..., None] * (-distances / 2).exp()
    covariance += joint.noise.diag_embed()
    gain = covariance[..., shots:, :shots] @ covariance[..., :shots, :shots].inverse()
    mean = joint.mean[..., shots:] + (gain @ (support.y.mT - joint.mean[..., :shots])[..., None])[..., 0]
    variance = (covariance[..., shots:, shots:] - gain @ covariance[..., :shots, shots:]).diagonal(0, -2, -1)
    assert_close(learner.moments(learner.adapt(params, support), query.x), (mean.mT, variance.mT))


def test_gp_stays_finite_far_from_its_training_rows():
    learner, params = small_learner("gp")
    support, query = random_tasks()
    adapted = learner.adapt(
        {name: value.float() for name, value in params.items()}, Points(*(t.float() for t in support))
    )
    assert all(moment.isfinite().all() for moment in learner.moments(adapted, 1e4 * query.x.float()))
