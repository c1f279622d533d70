"""Conv-4 and cross-entropy, against torch's own layers and per-point Jacobians."""

import pytest
import torch
from builders import CPU, image_store, images_setup, needs_compiler
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional
from torch.testing import assert_close

from metarepro.networks.convolution import convolve
from metarepro.networks.losses import CrossEntropy
from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.registry import CLASS_CONTEXT_OPTIONS, LEARNERS
from metarepro.tensors import Points, Tasks
from metarepro.training.evaluation import task_scores
from metarepro.training.loop import STEPS_WORTH_COMPILING, Trainer
from metarepro.training.meta_training import trainee
from metarepro.training.optimiser import Adam
from metarepro.training.setup import assemble, initial_params

ON_IMAGES = [name for name in LEARNERS if name != "lava_head"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return image_store(tmp_path_factory.mktemp("images"), side=20)


def problem(store, name, **options):
    """In float64, with parameters moved off their start, and some of batch norm's scales negative."""
    learner, source = assemble(images_setup(store, name, **options), CPU)
    generator = torch.Generator().manual_seed(0)
    params = {
        key: value.double()
        + (1 if key.endswith(".scale") and "_" not in key else 0.01) * torch.randn(value.shape, generator=generator)
        for key, value in initial_params(learner, 0).items()
    }
    tasks = source.build(torch.from_numpy(source.sample(stream(0), 2, "train")))
    return learner, params, Tasks(*(Points(x, y.double()) for x, y in tasks))


def literal_network(params, context, images, statistics=None):
    """One task through torch's layers, in the usual order. Also gives each block's mean and variance."""
    h, used = (images.permute(0, 3, 1, 2).double() - 128) / 64, []
    for number in range(1, 5):
        weight, scale, shift = (params[f"block{number}.{part}"] for part in ("weight", "scale", "shift"))
        h = functional.conv2d(h, weight.unflatten(0, (3, 3, -1)).permute(3, 2, 0, 1), padding=1)
        used.append(statistics[number - 1] if statistics else torch.var_mean(h, (0, 2, 3), correction=0, keepdim=True))
        h = (h - used[-1][1]) / (used[-1][0] + 1e-5).sqrt() * scale[..., None, None] + shift[..., None, None]
        h = functional.max_pool2d(h, 2)
        if number == 3 and context is not None:
            gain, offset = (context @ params["film.weight"])[:, None, None].chunk(2)
            h = h * (1 + gain) + offset
        h = h.relu()
    return h.permute(0, 2, 3, 1).flatten(1) @ params["head.weight"] + params["head.bias"], used


def literal_maml(params, support_x, support_y, query_x, query_y):
    for _ in range(2):
        slopes = torch.func.grad(lambda p: functional.cross_entropy(literal_network(p, None, support_x)[0], support_y))(
            params
        )
        params = {key: params[key] - 0.1 * slopes[key] for key in params}
    statistics = literal_network(params, None, support_x)[1]
    return functional.cross_entropy(literal_network(params, None, query_x, statistics)[0], query_y)


def literal_lava(params, support_x, support_y, query_x, query_y):
    start = params["context"][0]
    statistics = literal_network(params, start, support_x)[1]
    total, weighted = 0, 0
    for x, y in zip(support_x, support_y, strict=True):

        def logits(context, x=x):
            return literal_network(params, context, x[None], statistics)[0][0]

        theta = start - 0.1 * torch.func.grad(lambda context, y=y: functional.cross_entropy(logits(context), y))(start)
        jacobian, p = torch.func.jacrev(logits)(theta), logits(theta).softmax(0)
        hessian = jacobian.T @ (p.diag() - p.outer(p)) @ jacobian + 0.1 * torch.eye(len(theta))
        total, weighted = total + hessian, weighted + hessian @ theta
    return functional.cross_entropy(
        literal_network(params, total.inverse() @ weighted, query_x, statistics)[0], query_y
    )


@pytest.mark.parametrize(
    ("name", "literal", "options"),
    [
        ("maml", literal_maml, {"inner_steps": 2, "learn_inner_rate": False}),
        ("lava", literal_lava, {"context": 6}),
        ("lava", literal_lava, {"context": 20}),
    ],
)
def test_the_loss_and_meta_gradient_are_those_of_the_literal_method(store, name, literal, options):
    learner, params, tasks = problem(store, name, **options)
    ours = torch.func.grad_and_value(lambda p: learner.outer_loss(p, tasks, None).sum())(params)
    each_task = list(zip(*tasks.support, *tasks.query, strict=True))
    wanted = torch.func.grad_and_value(lambda p: sum(literal(p, *task) for task in each_task))(params)
    assert_close(ours, wanted, rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("name", ON_IMAGES)
def test_the_meta_gradient_matches_finite_differences(store, name):
    learner, params, tasks = problem(store, name)
    learner.inner.bandwidth = lambda distances: 0.05
    generator = torch.Generator().manual_seed(1)
    noise = torch.randn(2, learner.noise_size(params, 6), generator=generator).double()
    direction = {key: torch.randn(value.shape, generator=generator).double() for key, value in params.items()}

    def loss(step):
        return learner.outer_loss({key: params[key] + step * direction[key] for key in params}, tasks, noise).sum()

    slope = torch.func.grad(loss)(torch.zeros((), dtype=torch.float64))
    assert_close(slope, (loss(1e-8) - loss(-1e-8)) / 2e-8, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("name", ON_IMAGES)
def test_a_query_predicted_alone_gets_the_same_prediction(store, name):
    learner, params, (support, query) = problem(store, name)
    together = learner.predict(learner.adapt(params, support), query.x)
    alone = learner.predict(learner.adapt(params, Points(support.x[1:], support.y[1:])), query.x[1:, 3:4])
    assert_close(alone, together[1:, 3:4])


@pytest.mark.parametrize("name", ["maml", "cavia", "anil"])
def test_with_query_statistics_other_queries_matter(store, name):
    learner, params, (support, query) = problem(store, name, query_statistics=True)
    adapted = learner.adapt(params, support)
    assert not torch.allclose(learner.predict(adapted, query.x[:, :3]), learner.predict(adapted, query.x)[:, :3])


@given(
    classes=st.integers(2, 9),
    spread=st.sampled_from([0.1, 3, 300]),
    scale=st.sampled_from([1, 10]),
    seed=st.integers(0, 99),
)
def test_the_root_of_cross_entropys_hessian_has_one_row_fewer_than_the_classes(classes, spread, scale, seed):
    logits = spread * torch.randn(1, classes, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)
    loss = CrossEntropy(scale)
    (root,) = loss.hessian_root(logits)
    assert root.shape == (classes - 1, classes)
    assert_close(root.T @ root, torch.func.hessian(loss)(logits, torch.eye(classes)[:1].double())[0, :, 0])


@given(tasks=st.integers(1, 2), side=st.integers(1, 4), is_shared=st.booleans())
def test_the_convolutions_first_and_second_derivatives_match_finite_differences(tasks, side, is_shared):
    generator = torch.Generator().manual_seed(0)
    shapes = [(tasks, 2, side, side, 2), (18, 3) if is_shared else (tasks, 18, 3)]
    inputs = [torch.randn(shape, generator=generator, dtype=torch.float64, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(convolve, inputs, fast_mode=True)
    assert torch.autograd.gradgradcheck(convolve, inputs, fast_mode=True)


def with_class_context(store, name, width=4, **network):
    setup = images_setup(store, name, context=3 * width, **network | CLASS_CONTEXT_OPTIONS.get(name, {}))
    return setup | {"model": setup["model"].with_options(by_class=True)}


@pytest.mark.parametrize("name", CLASS_CONTEXT_OPTIONS)
def test_a_context_in_the_head_classifies_before_any_training_and_can_be_trained(store, name):
    setup = with_class_context(store, name, width=32, filters=32)
    trainer = Trainer(*assemble(setup, CPU, torch.bfloat16), Adam(1e-3), [1], CPU, 1)
    ((_, state),) = trainer.train([trainee(trainer, 0)], 1, (), Progress("test", 1))
    learner, source = assemble(setup, CPU)
    params = {key: value[0] for key, value in state.params.items()}
    assert task_scores(learner, params, source, source.sample(stream(0), 30, "test"), CPU).mean() > 70


def test_lava_takes_its_damping_and_rate_as_tensors_under_vmap(store):
    learner, params, tasks = problem(store, "lava")

    def loss(damping, rate):
        learner.inner.damping, learner.inner.inner_rate = damping, rate
        return learner.outer_loss(params, tasks, None)

    stacked = torch.func.vmap(loss)(*torch.tensor([[0.01, 1], [0.1, 3]], dtype=torch.float64))
    assert_close(stacked, torch.stack([loss(0.01, 0.1), loss(1.0, 3.0)]))


@pytest.mark.parametrize("name", ["maml", "lava"])
def test_training_in_bfloat16_beats_chance_on_new_classes(store, name):
    setup = images_setup(store, name, filters=16, context=60, inner_rate=20.0 if name == "lava" else 0.3)
    trainer = Trainer(*assemble(setup, CPU, torch.bfloat16), Adam(3e-3), [0.25] * 4, CPU, 1)
    ((_, state),) = trainer.train([trainee(trainer, 0)], 100, (), Progress("test", 100))
    learner, source = assemble(setup, CPU)
    params = {key: value[0] for key, value in state.params.items()}
    assert task_scores(learner, params, source, source.sample(stream(0), 50, "test"), CPU).mean() > 55


@pytest.mark.parametrize(
    ("name", "planned_steps"),
    [
        *((name, 1) for name in ("platipus", "vfml")),
        pytest.param("anil", STEPS_WORTH_COMPILING, marks=needs_compiler),
    ],
)
def test_a_step_task_by_task_and_compiled_is_the_plain_one(store, name, planned_steps):
    states = []
    for planned, points_per_chunk in [(1, 1000), (planned_steps, 1)]:
        trainer = Trainer(*assemble(images_setup(store, name), CPU), Adam(1e-5), [0.3, 0.7], CPU, planned)
        trainer.source.points_per_chunk = points_per_chunk
        ((_, state),) = trainer.train([trainee(trainer, 0)], 2, (), Progress("test", 2))
        states.append(state)
    assert_close(*states, rtol=1e-2, atol=1e-4)
