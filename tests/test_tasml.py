from dataclasses import replace

import numpy as np
import pytest
import torch
from builders import CPU, at, embedding_store, episodes_setup
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from metarepro.runs.tasml import (
    Adapt,
    Adaptation,
    AdaptChosen,
    Choose,
    Conditioning,
    DrawBank,
    Objective,
    TaskWeights,
    tagged,
)
from metarepro.stages.tasml import adapt
from metarepro.stages.tasml import task_weights as weigh
from metarepro.stages.tasml.adapt_chosen import adapt_chosen
from metarepro.stages.tasml.choose import choose
from metarepro.stages.tasml.draw_bank import draw_bank
from metarepro.store.scores import read_scores, write_scores
from metarepro.tasml import clusters
from metarepro.tasml.kernels import task_weights
from metarepro.tasml.objective import Neighbours, draw_batches, top_tasks
from metarepro.tasml.signatures import signatures

KERNELS = {
    "gaussian": (50, lambda a, b: np.exp(-50 * cdist(a, b, "sqeuclidean"))),
    "laplace": (0.5, lambda a, b: np.exp(-cdist(a, b) / 0.5)),
    "linear": (1, lambda a, b: a @ b.T + 1),
}


def random_signatures(count, seed):
    return 0.1 + 0.02 * np.random.default_rng(seed).normal(size=(count, 40))


@pytest.mark.parametrize("kernel", KERNELS)
def test_weights_agree_with_a_direct_solve(kernel):
    (parameter, function), tasks, targets = KERNELS[kernel], random_signatures(700, 0), random_signatures(4, 1)
    # The direct linear system is singular but for λ, so it is the reference that needs the larger one.
    penalty = 1e-4 if kernel == "linear" else 1e-8
    wanted = np.linalg.solve(function(tasks, tasks) + penalty * np.eye(700), function(tasks, targets)).T
    ours = task_weights(kernel, parameter, penalty, torch.from_numpy(tasks), torch.from_numpy(targets))
    np.testing.assert_allclose(ours, wanted, atol=1e-8)


@pytest.mark.parametrize(("kernel", "parameter"), [("gaussian", 50), ("laplace", 0.05), ("laplace", 50), ("linear", 1)])
def test_duplicate_tasks_share_their_weight(kernel, parameter):
    tasks, targets = torch.from_numpy(random_signatures(300, 0)), torch.from_numpy(random_signatures(3, 1))
    repeated = task_weights(kernel, parameter, 1e-8, tasks.repeat(3, 1), targets).reshape(3, 3, 300).sum(1)
    torch.testing.assert_close(repeated, task_weights(kernel, parameter, 1e-8, tasks, targets), atol=1e-5, rtol=0)


def test_top_tasks_leave_out_negative_weights():
    alpha = np.array([0.1, -0.5, 0.3, -0.1, 0.05])
    indices, chances = top_tasks(alpha, 2, weighted=True)
    assert indices.tolist() == [2, 0] and chances == pytest.approx([0.75, 0.25])
    assert top_tasks(alpha, 5, weighted=True).indices.tolist() == [2, 0, 4]
    assert top_tasks(alpha, 4, weighted=False).chances.tolist() == [0.25] * 4


@given(shots=st.integers(1, 9), queries=st.integers(1, 9))
def test_batches_follow_the_weights_and_score_the_targets_support_evenly(shots, queries):
    tasks, support = np.arange(3)[:, None, None] + np.zeros((3, shots + queries, 1)), 10 + np.arange(shots)[:, None]
    neighbours = Neighbours(np.array([2, 0]), np.array([0.9, 0.1]))
    batches = draw_batches(tasks, neighbours, support, 200, np.random.default_rng(0), range(7, 7 + shots))
    assert (batches[:, :-1] == 2).mean() == pytest.approx(0.9, abs=0.07) and not (batches == 1).any()
    assert (batches[:, -1, :shots] == support).all()
    assert np.unique(batches[:, -1, shots:], return_counts=True)[1].tolist() == [queries] * shots


def test_only_the_released_signature_sees_queries(tmp_path):
    source = episodes_setup(embedding_store(tmp_path))["source"].build(device=CPU, precision=None)
    recipes = source.sample(np.random.default_rng(0), 2, "test")
    recipes[1, : source.support_size] = recipes[0, : source.support_size]
    same = {
        name: torch.equal(*signatures(name, source, recipes))
        for name in ("support", "random_features", "support_and_query")
    }
    assert same == {"support": True, "random_features": True, "support_and_query": False}


@pytest.fixture
def adaptation(tmp_path):
    (tmp_path / "store").mkdir()
    setup = episodes_setup(embedding_store(tmp_path / "store"))
    draw_bank(bank := at(DrawBank(source=setup["source"], size=60, seed=0), tmp_path / "bank"))
    kernel = {"kernel": "gaussian", "penalty": 1e-8, "covers": tagged("test", range(5))}
    weights = TaskWeights(source=setup["source"], bank=bank, signature="support", **kernel)
    weigh.task_weights(at(weights, tmp_path / "weights"))
    objective = Objective(top_m=20, beta=(1, 1), batch=3, optimiser={"rate": 1e-2}, steps=4)
    conditioning = Conditioning(objective=objective, bank=bank, weights=weights, weighted=True, stack=1)
    return Adaptation(setup=setup, start=None, seed=0, conditioning=conditioning)


def adapted(adaptation, folder, targets=range(5)):
    adapt.adapt(at(Adapt(adaptation=adaptation, split="test", covers=tuple(targets)), folder))
    return read_scores(folder)


@pytest.mark.parametrize("stack", [1, 2])
def test_scores_do_not_depend_on_how_targets_are_shared_out(adaptation, stack, tmp_path):
    adaptation = replace(adaptation, conditioning=replace(adaptation.conditioning, stack=stack))
    whole = adapted(adaptation, tmp_path / "whole")
    shards = [adapted(adaptation, tmp_path / str(own), own) for own in ([0, 1], [2, 3], [4])]
    assert whole == sum(shards, []) and len({row["value"] for row in whole}) > 5


def test_a_targets_queries_do_not_reach_its_fine_tuning(adaptation, tmp_path, monkeypatch):
    tuned, drawn = [], adapt.draw_targets

    def with_other_queries(*arguments):
        targets = drawn(*arguments)
        targets[:, 10:] = targets[::-1, 10:].copy()
        return targets

    monkeypatch.setattr(adapt, "task_scores", lambda _, params, *rest: tuned.append(params["first"].clone()) or [0])
    adapted(adaptation, tmp_path / "before")
    monkeypatch.setattr(adapt, "draw_targets", with_other_queries)
    adapted(adaptation, tmp_path / "after")
    before, after = torch.stack(tuned).chunk(2)
    assert torch.equal(before, after) and not torch.equal(before[0], before[-1])


def test_tuning_takes_the_best_candidate_and_step_on_validation(adaptation, tmp_path):
    trials = [at(Adapt(adaptation=adaptation, split="val"), tmp_path / name) for name in ("first", "second")]
    for trial, values in zip(trials, [[np.nan, 60, 61], [50, 70, 65]], strict=True):
        rows = [{"target": 0, "step": 2 * index, "value": value} for index, value in enumerate(values)]
        write_scores(trial.folder, [*rows, {"target": 1, "step": 4, "value": 100}])
    choose(choice := at(Choose(trials=trials, descriptions=["one", "two"]), tmp_path / "choice"))
    chosen = AdaptChosen(choice=choice, candidates=[None, adaptation], covers=tagged(1, range(5)))
    adapt_chosen(at(chosen, tmp_path / "out"))
    rows = read_scores(chosen.folder)
    assert max(int(row["step"]) for row in rows) == 2 and {row["task"] for row in rows} == set("01234")
    assert rows[0]["note"] == "Chosen on validation classes: two."


def test_the_cluster_familys_posterior_mean_leaves_residuals_that_no_rule_can_predict():
    tasks = clusters.draw(np.random.default_rng(0), 40_000)
    best = tasks.posterior_mean()
    residual = (tasks.query_x.mT @ (tasks.query_y - tasks.query_x @ best))[..., 0] / clusters.QUERIES
    for guess in (best[..., 0], tasks.signatures()):
        assert (residual * guess).sum(1).mean().abs() < 0.02
