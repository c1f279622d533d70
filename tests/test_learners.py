"""What must hold for every learner, and the faults that other implementations have shipped."""

import pytest
import torch
from builders import CPU, ON_NUMBERS, noise_for, random_tasks, sine_setup, small_learner
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from metarepro.learners.linalg import ridge, solve
from metarepro.randomness import stream
from metarepro.registry import LEARNERS
from metarepro.tensors import Points, Tasks
from metarepro.training.evaluation import task_scores
from metarepro.training.setup import assemble, initial_params

every_learner = pytest.mark.parametrize("name", ON_NUMBERS)
GRADIENT_RULES = [name for name, learner in LEARNERS.items() if "inner_steps" in learner.options]


def predictions(learner, params, support, x):
    return learner.predict(learner.adapt(params, support), x)


@pytest.mark.parametrize(
    ("name", "steps"), [*((name, 1) for name in LEARNERS), *((name, 2) for name in GRADIENT_RULES)]
)
def test_the_meta_gradient_matches_finite_differences(name, steps):
    options = {"inner_steps": steps} if steps > 1 else {}
    # LLAMA's own term is too faint to be checked at the paper's weight.
    learner, params = small_learner(name, **options, **({"log_det_weight": 0.5} if name == "llama" else {}))
    if name == "bmaml":
        learner.bandwidth = lambda distances: 0.05
    tasks = random_tasks()
    noise = noise_for(learner, params, tasks)

    def loss(params):
        return learner.outer_loss(params, tasks, noise).sum()

    generator, step = torch.Generator().manual_seed(2), 1e-7
    for key, slope in torch.func.grad(loss)(params).items():
        direction = torch.randn(slope.shape, generator=generator, dtype=slope.dtype)
        above, below = (loss(params | {key: params[key] + sign * step * direction}) for sign in (1, -1))
        assert_close((slope * direction).sum(), (above - below) / (2 * step), rtol=1e-5, atol=1e-6, msg=key)


@every_learner
def test_a_prediction_sees_no_other_query_and_no_other_task(name):
    learner, params = small_learner(name)
    support, query = random_tasks()
    together = predictions(learner, params, support, query.x)
    alone = predictions(learner, params, Points(support.x[1:2], support.y[1:2]), query.x[1:2, 3:4])
    assert_close(alone, together[1:2, 3:4])


@pytest.mark.parametrize("name", [name for name in ON_NUMBERS if name != "platipus"])
def test_queries_do_not_reach_adaptation_in_training(name):
    """PLATIPUS looks at queries in training by design. Its test-time rule is covered by the next test."""
    learner, params = small_learner(name)
    tasks, adapt, seen = random_tasks(), learner.adapt, []
    learner.adapt = lambda *arguments: seen.append(adapt(*arguments)) or seen[-1]
    for query in (tasks.query, random_tasks(seed=1).query):
        learner.outer_loss(params, Tasks(tasks.support, query), noise_for(learner, params, tasks))
    assert len(seen) == 2
    assert_close(*seen, rtol=0, atol=0)


@every_learner
def test_query_labels_do_not_reach_predictions_in_evaluation(name):
    learner, source = assemble(sine_setup(name, width=8), CPU)
    seen, score = [], source.score
    source.score = lambda prediction, y: seen.append(prediction) or score(prediction, y)
    recipes = source.sample(stream(0), 3, "test")
    relabelled = recipes.copy()
    relabelled[:, source.support_size :, source.inputs :] += 1
    scores = [task_scores(learner, initial_params(learner, 0), source, r, CPU) for r in (recipes, relabelled)]
    assert_close(*seen, rtol=0, atol=0)
    assert (scores[0] != scores[1]).all()


@pytest.mark.parametrize("name", [name for name in LEARNERS if name != "ridge"])
def test_repeating_the_support_changes_nothing(name):
    """A mean loss that is divided by the support's size again would halve the step."""
    learner, params = small_learner(name)
    support, query = random_tasks()
    doubled = Points(*(tensor.repeat(1, 2, 1) for tensor in support))
    assert_close(*(predictions(learner, params, points, query.x) for points in (support, doubled)))


@every_learner
@given(order=st.permutations(range(4)))
def test_the_order_of_the_support_does_not_matter(name, order):
    learner, params = small_learner(name)
    support, query = random_tasks()
    shuffled = Points(*(tensor[:, order] for tensor in support))
    assert_close(*(predictions(learner, params, points, query.x) for points in (support, shuffled)))


@every_learner
@pytest.mark.parametrize("copies", [1, 6])
def test_one_support_point_or_identical_ones_stay_finite(name, copies):
    learner, params = small_learner(name)
    support, query = random_tasks(shots=1)
    tasks = Tasks(Points(*(tensor.repeat(1, copies, 1) for tensor in support)), query)
    slopes = torch.func.grad(lambda p: learner.outer_loss(p, tasks, noise_for(learner, params, tasks)).sum())(params)
    assert all(slope.isfinite().all() for slope in slopes.values())
    assert predictions(learner, params, tasks.support, query.x).isfinite().all()


@given(size=st.integers(1, 20), columns=st.integers(1, 3), seed=st.integers(0, 100))
def test_solve_agrees_with_lapack(size, columns, seed):
    generator = torch.Generator().manual_seed(seed)
    root, right = (torch.randn(3, size, n, generator=generator, dtype=torch.float64) for n in (size, columns))
    matrix = root @ root.mT + 0.1 * torch.eye(size)
    assert_close(solve(matrix, right), torch.linalg.solve(matrix, right))


def test_solve_has_its_first_and_second_derivatives():
    generator = torch.Generator().manual_seed(0)
    inputs = [torch.randn(2, 17, n, generator=generator, dtype=torch.float64, requires_grad=True) for n in (17, 2)]
    for check in (torch.autograd.gradcheck, torch.autograd.gradgradcheck):
        assert check(lambda root, right: solve(root @ root.mT + torch.eye(17), right), inputs, fast_mode=True)


def test_a_singular_system_spoils_only_its_own_task():
    solution = solve(torch.stack([torch.eye(6), torch.zeros(6, 6)]), torch.ones(2, 6, 1))
    assert (solution[0] == 1).all() and solution[1].isnan().all()


@given(scale=st.sampled_from([1e2, 1e4, 1e8]), seed=st.integers(0, 100))
def test_ridge_survives_huge_features_of_low_rank(scale, seed):
    generator = torch.Generator().manual_seed(seed)
    basis, mixing = torch.randn(20, 2, generator=generator), torch.randn(2, 64, generator=generator)
    features, y = scale * basis @ mixing, basis[:, :1]
    assert_close(features @ ridge(features, y, 0.1), y, atol=0.01, rtol=0)
