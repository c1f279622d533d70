"""Each learner becomes a simpler one where theory says so, and agrees with independent references."""

import math

import higher
import literal
import pytest
import torch
from builders import noise_for, random_tasks, small_learner
from torch.testing import assert_close

from metarepro.learners.curvature import hessian_factors
from metarepro.tensors import Points

TASKS = random_tasks()


def assert_same_predictions(first, first_params, second, second_params, support=TASKS.support, **tolerance):
    pair = [(first, first_params), (second, second_params)]
    assert_close(
        *(learner.predict(learner.adapt(params, support), TASKS.query.x) for learner, params in pair), **tolerance
    )


@pytest.mark.parametrize(("name", "simpler"), [("lava", "cavia"), ("lava_head", "anil")])
def test_lava_on_one_point_or_with_great_damping_is_a_gradient_step(name, simpler):
    (lava, params), (plain, _) = small_learner(name), small_learner(simpler)
    assert_same_predictions(lava, params, plain, params, random_tasks(shots=1).support)
    assert_same_predictions(small_learner(name, damping=1e10)[0], params, plain, params)


def test_lava_on_the_head_without_damping_is_least_squares():
    lava, params = small_learner("lava_head", outputs=1, damping=1e-12, inner_rate=0.25)
    support = random_tasks(shots=30, inputs=8, outputs=1).support
    features = torch.nn.functional.normalize(support.x, dim=-1)  # with the bias, ‖φ‖² = 2 and 2α‖φ‖² = 1
    lava.model.features = lambda params, x: x
    adapted = lava.adapt(params, Points(features, support.y))
    wanted = torch.linalg.lstsq(torch.nn.functional.pad(features, (0, 1), value=1), support.y).solution
    assert_close(torch.cat([adapted["head.weight"], adapted["head.bias"]], 1), wanted)


def test_the_hessian_factors_give_each_points_hessian():
    learner, params = small_learner("lava")
    factors = hessian_factors(learner, params, TASKS.support.x)[0]
    for factor, x, y in zip(factors, TASKS.support.x[0], TASKS.support.y[0], strict=True):
        wanted = torch.func.hessian(lambda c, x=x, y=y: (literal.network(params, c, x) - y).square().mean())
        assert_close(factor.T @ factor, wanted(params["context"][0]))


@pytest.mark.parametrize("steps", [1, 3])
def test_mamls_meta_gradient_is_highers(steps):
    learner, params = small_learner("maml", inner_steps=steps, learn_inner_rate=False)
    layers = {"hidden0": torch.nn.Linear(2, 8), "hidden1": torch.nn.Linear(8, 8), "head": torch.nn.Linear(8, 2)}
    for name, layer in layers.items():
        layer.weight.data, layer.bias.data = params[f"{name}.weight"].T.clone(), params[f"{name}.bias"][0].clone()
    first, second, head = layers.values()
    network = torch.nn.Sequential(first, torch.nn.ReLU(), second, torch.nn.ReLU(), head)
    for support_x, support_y, query_x, query_y in zip(*TASKS.support, *TASKS.query, strict=True):
        inner = torch.optim.SGD(network.parameters(), 0.1)
        with higher.innerloop_ctx(network, inner, copy_initial_weights=False) as (adapted, optimiser):
            for _ in range(steps):
                optimiser.step(torch.nn.functional.mse_loss(adapted(support_x), support_y))
            torch.nn.functional.mse_loss(adapted(query_x), query_y).backward()
    ours = torch.func.grad(lambda params: learner.outer_loss(params, TASKS, None).sum())(params)
    for name, layer in layers.items():
        assert_close((ours[f"{name}.weight"].T, ours[f"{name}.bias"][0]), (layer.weight.grad, layer.bias.grad))


@pytest.mark.parametrize(
    ("name", "moved"), [("anil", {"head"}), ("boil", {"hidden0", "hidden1"}), ("cavia", {"context"})]
)
def test_a_gradient_rule_moves_its_own_part_only(name, moved):
    learner, params = small_learner(name)
    adapted = learner.adapt(params, TASKS.support)
    assert {key.split(".")[0] for key in params if (adapted[key] != params[key]).any()} == moved


def plain_maml():
    return small_learner("maml", learn_inner_rate=False)[0]


def test_meta_sgd_with_equal_rates_is_maml():
    learner, params = small_learner("meta_sgd")
    params |= {key: torch.full_like(value, 0.1) for key, value in params.items() if key.startswith("rate.")}
    assert_same_predictions(learner, params, plain_maml(), params)


def test_bmaml_with_one_particle_is_maml():
    learner, params = small_learner("bmaml", part="all", particles=1)
    assert_same_predictions(learner, params, plain_maml(), {key: value[0, 0] for key, value in params.items()})


def test_bmaml_takes_the_stein_step():
    learner, params = small_learner("bmaml", particles=3)
    theta, (x, y) = params["context"][:, 0, 0], (tensor[0] for tensor in TASKS.support)

    def loss(context):
        return torch.stack(
            [(literal.network(params, context, a) - b).square().mean() for a, b in zip(x, y, strict=True)]
        ).mean()

    bandwidth = torch.pdist(theta).square().median() / math.log(3)
    moved = learner.adapt(params, TASKS.support)["context"][:, 0, 0]
    for own, ours in zip(theta, moved, strict=True):
        pulls = [
            torch.exp(-(own - other).square().sum() / bandwidth)
            * (-torch.func.grad(loss)(other) + 2 / bandwidth * (own - other))
            for other in theta
        ]
        assert_close(ours, own + 0.1 / 3 * sum(pulls))


def test_platipus_without_variance_or_prior_steps_is_maml():
    learner, params = small_learner("platipus", learn_inner_rate=False)
    params |= {key: torch.zeros_like(value) for key, value in params.items() if key.startswith("rate_")}
    params |= {key: torch.full_like(value, -60) for key, value in params.items() if key.startswith("log_variance")}
    assert_same_predictions(learner, params, plain_maml(), params)
    noise = noise_for(learner, params, TASKS)
    assert_close(learner.outer_loss(params, TASKS, noise), plain_maml().outer_loss(params, TASKS, None))


def test_platipus_adds_the_kl_divergence_summed_over_weights():
    (learner, params), (without, _) = small_learner("platipus"), small_learner("platipus", kl_weight=0)
    sides = {"q": learner.means(params, "q", TASKS.query), "p": learner.means(params, "p", TASKS.support)}
    divergences = [
        torch.distributions.kl_divergence(
            *(torch.distributions.Normal(sides[s][key], (params[f"log_variance_{s}.{key}"] / 2).exp()) for s in "qp")
        ).flatten(1)
        for key in sides["q"]
    ]
    noise = noise_for(learner, params, TASKS)
    added = learner.outer_loss(params, TASKS, noise) - without.outer_loss(params, TASKS, noise)
    assert_close(added, 0.1 * torch.cat(divergences, 1).sum(1))


@pytest.mark.parametrize("cut", [-9.0, 0.0, 9.0])
def test_metamix_with_no_share_of_the_support_is_maml_and_with_all_scores_the_support(cut):
    learner, params = small_learner("metamix", learn_inner_rate=False)
    noise = noise_for(learner, params, TASKS)
    noise[:, :10], noise[:, 10] = -9, cut  # partner: the first support point; share: 0
    assert_close(learner.outer_loss(params, TASKS, noise), plain_maml().outer_loss(params, TASKS, None))
    noise[:, 5:10] = 9
    partner = Points(*(tensor[:, :1] for tensor in TASKS.support))
    assert_close(
        learner.outer_loss(params, TASKS, noise), learner.query_loss(learner.adapt(params, TASKS.support), partner)
    )


def test_llama_is_cavia_plus_a_log_determinant():
    (llama, params), (cavia, _) = small_learner("llama", log_det_weight=0.5), small_learner("cavia")
    context, (x, y) = cavia.adapt(params, TASKS.support)["context"][0], (tensor[0] for tensor in TASKS.support)
    curvature = torch.func.hessian(lambda c: (cavia.model(params | {"context": c[None]}, x) - y).square().mean())
    added = llama.outer_loss(params, TASKS, None) - cavia.outer_loss(params, TASKS, None)
    assert_close(added[0], 0.5 * torch.logdet(curvature(context[0]) + 0.1 * torch.eye(3).double()))


def test_vfml_with_gamma_one_is_cavia_and_its_estimate_follows_the_recursion():
    (vfml, before), (cavia, _) = small_learner("vfml", gamma=1.0), small_learner("cavia")
    assert_same_predictions(vfml, before, cavia, before)
    after = {key: value if key == "v" else 1.1 * value for key, value in before.items()}
    old, new = (
        torch.func.grad(lambda p: (vfml.model(p, TASKS.query.x) - TASKS.query.y).square().mean())(params)["context"]
        for params in (before, after)
    )
    assert_close(vfml.after_step(before, after, TASKS)["v"], new + 0.5 * (before["v"] - old))
