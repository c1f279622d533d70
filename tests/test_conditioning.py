import numpy as np
import pytest
import torch
from builders import CPU, embedding_store, episodes_setup
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from metarepro.conditioning import clusters
from metarepro.conditioning.finetuning import Neighbours, draw_batches, top_tasks
from metarepro.conditioning.kernels import task_weights
from metarepro.conditioning.signatures import signatures
from metarepro.stages import adapt, adapt_chosen, bank, choose, join, weights
from metarepro.store.scores import read_scores, write_scores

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
    def folder(name):
        (tmp_path / name).mkdir()
        return tmp_path / name

    setup, tasks, alpha = episodes_setup(embedding_store(folder("store"))), folder("bank"), folder("weights")
    bank.run(tasks, source=setup["source"], size=60, targets={"val": 2, "test": 5}, seed=0)
    weights.run(alpha, source=setup["source"], bank=tasks, signature="support", kernel="gaussian", penalty=1e-8)
    conditioning = {"weights": alpha, "top_m": 20, "weighted": True, "beta": (1, 1), "batch": 3, "stack": 1}
    conditioning["optimiser"] = {"rate": 1e-2}
    return folder, {"setup": setup, "start": None, "bank": tasks, "seed": 0, "steps": 4, "conditioning": conditioning}


@pytest.mark.parametrize("stack", [1, 2])
def test_scores_do_not_depend_on_the_number_of_shards(adaptation, stack, monkeypatch):
    monkeypatch.setattr(adapt, "TARGETS_PER_SHARD_UNIT", 2)
    folder, settings = adaptation
    settings["conditioning"]["stack"] = stack
    results = []
    for count in (1, 3):
        shards = [folder(f"{index}-of-{count}") for index in range(count)]
        for index, shard in enumerate(shards):
            adapt.run(shard, **settings, split="test", device="cpu", shard=(index, count))
        join.run(joined := folder(f"joined-{count}"), shards=shards)
        results.append(read_scores(joined))
    assert results[0] == results[1] and len({row["value"] for row in results[0]}) > 5


def test_a_targets_queries_do_not_reach_its_fine_tuning(adaptation, monkeypatch):
    folder, settings = adaptation
    tuned = []
    monkeypatch.setattr(adapt, "task_scores", lambda _, params, *rest: tuned.append(params["first"].clone()) or [0])
    adapt.run(folder("before"), **settings, split="test", device="cpu")
    targets = np.load(settings["bank"] / "test.npy")
    targets[:, 10:] = targets[::-1, 10:].copy()
    np.save(settings["bank"] / "test.npy", targets)
    adapt.run(folder("after"), **settings, split="test", device="cpu")
    before, after = torch.stack(tuned).chunk(2)
    assert torch.equal(before, after) and not torch.equal(before[0], before[-1])


def test_tuning_takes_the_best_candidate_and_step_on_validation(adaptation):
    folder, settings = adaptation
    trials = [folder("first"), folder("second")]
    for trial, values in zip(trials, [[np.nan, 60, 61], [50, 70, 65]], strict=True):
        write_scores(trial, [{"step": 2 * index, "value": value} for index, value in enumerate(values)])
    choose.run(choice := folder("choice"), trials=trials, descriptions=["one", "two"])
    adapt_chosen.run(out := folder("out"), choice=choice, candidates=[{}, settings], device="cpu")
    rows = read_scores(out)
    assert max(int(row["step"]) for row in rows) == 2 and {row["task"] for row in rows} == set("01234")
    assert rows[0]["note"] == "Chosen on validation classes: two."


def test_the_cluster_familys_posterior_mean_leaves_residuals_that_no_rule_can_predict():
    tasks = clusters.draw(np.random.default_rng(0), 40_000)
    best = tasks.posterior_mean()
    residual = (tasks.query_x.mT @ (tasks.query_y - tasks.query_x @ best))[..., 0] / clusters.QUERIES
    for guess in (best[..., 0], tasks.signatures()):
        assert (residual * guess).sum(1).mean().abs() < 0.02
