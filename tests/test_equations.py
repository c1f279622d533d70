"""The fast path against a literal float64 version of the papers' equations."""

from functools import partial

import literal
import numpy as np
import pytest
import torch
from builders import CPU, embedding_store, episodes_setup, needs_compiler, random_tasks, sine_setup, small_learner
from torch.utils._pytree import tree_map

from metarepro.networks.losses import SquaredError
from metarepro.networks.mlp import mlp
from metarepro.networks.residual import ResidualModel
from metarepro.progress import Progress
from metarepro.registry import LEARNERS, ON_EMBEDDINGS
from metarepro.runs.tasml import Objective
from metarepro.tasml.objective import Neighbours, draw_batches, fine_tuner
from metarepro.training.loop import STEPS_WORTH_COMPILING, Trainee, Trainer
from metarepro.training.meta_training import trainee
from metarepro.training.optimiser import FIRST_DECAY, Adam
from metarepro.training.setup import assemble, initial_params

PATHS = [
    pytest.param(None, 1, 1e-4, id="eager"),
    pytest.param(None, STEPS_WORTH_COMPILING, 1e-4, id="compiled", marks=needs_compiler),
    pytest.param(torch.bfloat16, STEPS_WORTH_COMPILING, 0.06, id="compiled-bfloat16", marks=needs_compiler),
]


def assert_first_step_agrees(trainer, runs, literal_loss, tolerance):
    """After one step, Adam's first moment is a fixed multiple of the gradient that the loop computed."""
    ((_, state),) = trainer.train(runs, 1, (), Progress("test", len(runs)))
    recipes = trainer.draw_block(runs, range(100))[0][0]
    for index, run in enumerate(runs):
        loss, gradients = literal.with_gradients(partial(literal_loss, recipes=recipes[index]), run.start)
        assert state.loss[index].item() == pytest.approx(loss, rel=tolerance)
        ours = torch.cat([state.mean[name][index].flatten() for name in gradients]) / (1 - FIRST_DECAY)
        wanted = torch.cat([gradient.flatten() for gradient in gradients.values()])
        assert (ours - wanted).norm() < tolerance * wanted.norm()


@pytest.mark.parametrize(("precision", "planned_steps", "tolerance"), PATHS)
def test_the_lava_step_is_algorithm_1(precision, planned_steps, tolerance):
    learner, source = assemble(sine_setup("lava"), CPU, precision)
    trainer = Trainer(learner, source, Adam(1e-3), [0.1] * 10, CPU, planned_steps)

    def loss(params, recipes):
        return literal.lava_loss(params, source.build(recipes.double()))

    assert_first_step_agrees(trainer, [trainee(trainer, seed) for seed in (0, 1)], loss, tolerance)


@pytest.mark.parametrize(("precision", "planned_steps", "tolerance"), PATHS)
def test_the_tasml_step_is_equation_c1(tmp_path, precision, planned_steps, tolerance):
    assert_is_equation_c1(tmp_path, (0.7, 2.0), 12, precision, planned_steps, tolerance)


def test_without_its_first_term_the_tasml_step_spares_the_related_tasks(tmp_path):
    assert_is_equation_c1(tmp_path, (0, 2.0), 1, None, 1, 1e-4)


def assert_is_equation_c1(tmp_path, beta, drawn, precision, planned_steps, tolerance):
    setup = episodes_setup(embedding_store(tmp_path, width=640), shots=5, queries=15)
    objective = Objective(top_m=20, beta=beta, batch=12, optimiser={"rate": 1e-4}, steps=1)
    learner, source = assemble(setup, CPU, precision)
    exact, rng = assemble(setup, CPU)[1], np.random.default_rng(0)
    bank, target = source.sample(rng, 20, "train"), source.sample(rng, 1, "test")[0]
    draw = partial(draw_batches, bank, Neighbours(np.arange(20), np.full(20, 0.05)), target[:25], drawn)
    trainer = fine_tuner(objective, learner, source, CPU, planned_steps)

    def loss(params, recipes):
        related, own = (tree_map(torch.Tensor.double, exact.build(r)) for r in (recipes[:-1], torch.from_numpy(target)))
        return literal.tasml_loss(params, related, *own.support, beta)

    assert_first_step_agrees(trainer, [Trainee((0,), initial_params(learner, 0), draw)], loss, tolerance)


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize(
    ("part", "context", "shots"), [("context", 3, 4), ("context", 7, 4), ("head", 0, 3), ("head", 0, 12)]
)
def test_lava_with_several_outputs_and_steps_is_algorithm_1(part, context, shots, steps):
    learner, params = small_learner("lava", context=context, part=part, inner_steps=steps)
    tasks = random_tasks(tasks=2, shots=shots)
    ours = literal.with_gradients(lambda params: learner.outer_loss(params, tasks, None).mean(), params)
    wanted = literal.with_gradients(lambda params: literal.lava_loss(params, tasks, part, steps=steps), params)
    torch.testing.assert_close(ours, wanted, rtol=1e-8, atol=1e-10)


def test_adam_with_decay_and_clipping_is_torchs():
    generator = torch.Generator().manual_seed(0)
    value = torch.randn(6, 5, generator=generator, dtype=torch.float64)
    theirs = value.clone().requires_grad_()
    optimiser, moments = torch.optim.Adam([theirs], 1e-2), [torch.zeros_like(value)] * 2
    for count, scale in enumerate([1, 1e-3, 0.1, 10], 1):
        slope = scale * torch.randn(6, 5, generator=generator, dtype=torch.float64)
        adam = Adam(1e-2, 1e-3, clip=0.1)
        value, *moments = adam.update(value, slope, *moments, adam.pace(torch.tensor(count).double()))
        theirs.grad = slope + 1e-3 * theirs.detach()
        torch.nn.utils.clip_grad_value_(theirs, 0.1)
        torch.nn.utils.clip_grad_norm_(theirs, 0.1)
        optimiser.step()
    torch.testing.assert_close(value, theirs.detach(), rtol=0, atol=1e-6)


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("name", ON_EMBEDDINGS)
def test_low_rank_steps_are_gradient_steps(name, steps):
    plain, tasks = LEARNERS[name].with_options(inner_steps=steps), random_tasks(inputs=32)
    results = []
    for component in (ON_EMBEDDINGS[name].with_options(**plain.options), plain):
        learner = component.build(model=ResidualModel(32, 2, context=0, precision=None), loss=SquaredError())
        loss = partial(lambda learner, params: learner.outer_loss(params, tasks, None).sum(), learner)
        results.append(literal.with_gradients(loss, initial_params(learner, 0)))
        assert (
            "first.moves" in learner.adapt(initial_params(learner, 0), tree_map(torch.Tensor.float, tasks.support))
        ) == (component is not plain)
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("steps", [1, 3])
@pytest.mark.parametrize("name", ["maml", "boil"])
def test_an_mlp_trains_on_factors_with_the_gradient_of_plain_steps(name, steps):
    model, tasks = mlp(33, 2, width=32, depth=3, context=0, precision=None), random_tasks(inputs=33)
    learner = LEARNERS[name].build(model=model, loss=SquaredError(), inner_steps=steps)
    params = tree_map(torch.Tensor.double, initial_params(learner, 0))
    assert learner.factored(params, tasks.support)["hidden0.weight.moves"].shape == (3, 4 * steps, 32)
    factored = torch.func.grad(lambda params: learner.outer_loss(params, tasks, None).sum())
    plain = torch.func.grad(lambda params: learner.query_loss(learner.adapt(params, tasks.support), tasks.query).sum())
    torch.testing.assert_close(factored(params), plain(params))
