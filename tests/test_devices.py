"""The GPU path. The meta device stands in for a GPU everywhere; the other tests need a real one."""

from functools import partial

import numpy as np
import pytest
import torch
from builders import CPU, embedding_store, episodes_setup, image_store, images_setup, sine_setup
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from metarepro.errors import InputError
from metarepro.progress import Progress
from metarepro.randomness import stream
from metarepro.registry import LEARNERS, ON_EMBEDDINGS
from metarepro.tasml.objective import Neighbours, draw_batches, objective_weights
from metarepro.training.evaluation import task_scores
from metarepro.training.hardware import use_device
from metarepro.training.loop import GPU_STEPS_WORTH_COMPILING, Trainee, Trainer
from metarepro.training.meta_training import trainee
from metarepro.training.optimiser import Adam
from metarepro.training.setup import assemble, initial_params

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
WORK = [
    *(f"sine-{name}" for name in LEARNERS),
    *(f"images-{name}" for name in LEARNERS if name != "lava_head"),
    *("tasml-ridge", "tasml-maml"),
]


def training(work, folder, device, precision=None, planned_steps=1):
    """A trainer, and runs for it: two stacked ones, or one on images."""
    kind, name = work.split("-")
    if kind != "tasml":
        setup = sine_setup(name) if kind == "sine" else images_setup(image_store(folder), name, filters=8)
        trainer = Trainer(*assemble(setup, device, precision), Adam(1e-3), [0.5] * 2, device, planned_steps)
        return trainer, [trainee(trainer, seed) for seed in range(2 if kind == "sine" else 1)]
    rule = ON_EMBEDDINGS.get(name, LEARNERS[name]).with_options(**LEARNERS[name].options)
    learner, source = assemble(episodes_setup(embedding_store(folder)) | {"learner": rule}, device, precision)
    trainer = Trainer(learner, source, Adam(1e-4, 1e-6, 0.1), objective_weights(3, (1, 1)), device, planned_steps)
    bank, targets = source.sample(stream(0), 20, "train"), source.sample(stream(1), 2, "test")
    draw = partial(draw_batches, bank, Neighbours(np.arange(20), np.full(20, 0.05)))
    start = initial_params(learner, 0)
    return trainer, [Trainee((n,), start, partial(draw, target[:10], 3)) for n, target in enumerate(targets)]


def trained(trainer, runs, steps):
    # A total that is not reached keeps the loss from being shown, which is the loop's only read.
    ((_, state),) = trainer.train(runs, steps, (), Progress("test", 10**9))
    return state


class OnlyMeta(TorchDispatchMode):
    """A CPU tensor in a step means a copy on every step. Reading a meta tensor, as a synchronisation would, raises."""

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        result = operator(*arguments, **(options or {}))
        tensors = [leaf for leaf in tree_leaves([arguments, options, result]) if isinstance(leaf, torch.Tensor)]
        assert all(tensor.is_meta or not tensor.dim() for tensor in tensors), operator
        return result


@pytest.mark.parametrize("work", WORK)
def test_a_step_has_no_cpu_tensor_and_no_synchronisation(tmp_path, work):
    trainer, runs = training(work, tmp_path, torch.device("meta"), torch.bfloat16)
    if work == "images-platipus":
        trainer.source.points_per_chunk = 1  # so that the step goes task by task
    state = trained(trainer, runs, 2)
    recipes, noise = trainer.draw_block(runs, range(100))
    advance = trainer.advancer(state, recipes[0], noise[0])
    with OnlyMeta():
        next(advance(recipes, noise))
    assert all(leaf.is_meta for leaf in tree_leaves(state))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_a_gpu_that_cannot_be_used_gives_the_reason():
    assert use_device("auto") == CPU
    with pytest.raises(InputError, match="should run on a GPU, but torch .* cannot use one: .*(CUDA|NVIDIA)"):
        use_device("cuda")


def assert_gradients_agree(ours, wanted, tolerance):
    ours, wanted = (torch.cat([value.cpu().flatten() for value in state.mean.values()]) for state in (ours, wanted))
    assert (ours - wanted).norm() < tolerance * wanted.norm()


@needs_gpu
@pytest.mark.parametrize("work", WORK)
def test_a_gpu_trains_and_scores_as_the_cpu_does_and_repeats_itself(tmp_path, work):
    gpu = use_device("cuda")
    (on_cpu, runs), (on_gpu, gpu_runs) = (training(work, tmp_path, device) for device in (CPU, gpu))
    assert_gradients_agree(trained(on_gpu, gpu_runs, 2), trained(on_cpu, runs, 2), 0.01)
    recipes = on_cpu.source.sample(stream(2), 20, "test")
    scores = [
        task_scores(t.learner, {k: v.to(t.device) for k, v in runs[0].start.items()}, t.source, recipes, t.device)
        for t in (on_cpu, on_gpu)
    ]
    assert scores[1].mean() == pytest.approx(scores[0].mean(), rel=0.03)
    fast = training(work, tmp_path, gpu, torch.bfloat16)
    torch.testing.assert_close(trained(*fast, 110), trained(*fast, 110), rtol=0, atol=0)


@needs_gpu
@pytest.mark.parametrize("work", ["sine-lava", "sine-platipus", "images-maml", "tasml-ridge"])
def test_the_compiled_gpu_step_is_the_cpus(tmp_path, work):
    compiled = training(work, tmp_path, use_device("cuda"), planned_steps=GPU_STEPS_WORTH_COMPILING)
    assert_gradients_agree(trained(*compiled, 2), trained(*training(work, tmp_path, CPU), 2), 0.01)


@needs_gpu
def test_the_gpu_loop_never_waits_for_the_device(tmp_path):
    trainer, runs = training("sine-lava", tmp_path, use_device("cuda"))
    steps = trainer.train(runs, 350, {1}, Progress("test", 10**9))
    next(steps)
    torch.cuda.set_sync_debug_mode("error")
    try:
        ((_, state),) = steps
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert state.steps.tolist() == [350, 350]
