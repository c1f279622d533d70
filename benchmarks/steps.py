"""Whole training steps (sampling, loss, gradient, optimiser), ours beside the peers'.

A row is a label and a function of (device, scratch folder) that yields contenders: a column, a function that
trains for some steps, and how many steps of one seed or target that is.
"""

from functools import partial

import numpy as np
import ours
import peer_higher
import peer_jax
import peer_torch
import stores
import torch
from sizes import Images, Sine, Target

from metarepro.data.stores.labelled import LabelledSet
from metarepro.registry import LEARNERS
from metarepro.training.hardware import fast_precision

IN_JAX = ("lava", "cavia", "maml")


def precisions(device):
    return {"float32": None} | ({"bfloat16": torch.bfloat16} if fast_precision(device) else {})


def sine(size, device, scratch):
    """JAX runs with and without stacked seeds, and its better time counts."""
    is_papers = size == Sine(size.method)
    steps = 300 if is_papers or device.type == "cuda" else 100
    for column, precision in precisions(device).items():
        yield column, ours.sine(size, steps, device, precision), steps * size.seeds
    for runs in {1, size.seeds} if size.method in IN_JAX else ():
        few = steps if is_papers or runs == 1 else steps // 5
        yield "JAX", peer_jax.sine(size, few, runs), few * runs
        if size.method != "cavia":
            yield "JAX with our shortcut", peer_jax.sine(size, few, runs, shortcut=True), few * runs
    if is_papers and device.type == "cpu":
        yield "plain torch", peer_torch.sine(size, 40), 40


def tasml(width, ways, shots, device, scratch, learner=None):
    store, rng = stores.embeddings(scratch / "store", width), np.random.default_rng(0)
    setup, optimiser = ours.tasml_setup(store, ways, shots, learner)
    source = setup["source"].build(device=torch.device("cpu"), precision=None)
    bank, support = source.sample(rng, 500, "train"), source.sample(rng, 1, "test")[0, : ways * shots]
    weights, is_papers = rng.dirichlet(np.ones(500)), (width, ways, learner) == (640, 5, None)
    steps = 100 if device.type == "cuda" else int(np.clip(10**8 / (width**2 * ways), 4, 100))
    for column, precision in precisions(device).items():
        advance = ours.tasml(setup, optimiser, bank, weights, support, steps, device, precision)
        yield column, advance, steps * ours.targets_at_once(device)
    if learner:
        return
    by_class = np.concatenate([part.reshape(500, ways, -1) for part in np.split(bank[..., 0], [ways * shots], 1)], 2)
    data = Target(np.array(source.data.x), by_class, weights.astype(np.float32), support[:, 0].reshape(ways, shots))
    # On a GPU, JAX stacks as many targets as we do.
    steps, runs = steps // 2, ours.targets_at_once(device)
    yield "JAX", peer_jax.tasml(data, steps, runs), steps * runs
    yield "JAX with our shortcut", peer_jax.tasml(data, steps, runs, shortcut=True), steps * runs
    if is_papers and device.type == "cpu":
        yield "plain torch", peer_torch.tasml(data, 10), 10


def images(size, device, scratch):
    store = stores.images(scratch / "store", size.side)
    steps = 20 if device.type == "cuda" else 4 if size.side < 40 else 1
    for column, precision in precisions(device).items():
        yield column, ours.images(size, store, steps, device, precision), steps
    if size.method == "maml":
        pictures = np.array(LabelledSet(store).x).reshape(-1, 20, size.side, size.side, 3)
        yield "higher", peer_higher.maml(size, pictures, steps, device), steps


def sine_rows():
    for method in [*IN_JAX, *(name for name in LEARNERS if name not in IN_JAX)]:
        yield f"{method}, sine", partial(sine, Sine(method))
    changes = {
        "1 shot": {"shots": 1},
        "100 shots": {"shots": 100},
        "one seed": {"seeds": 1},
        "width 256": {"width": 256},
        "context 100": {"context": 100},
    }
    for label, change in changes.items():
        for method in IN_JAX[:2] if "context" in change else IN_JAX:
            yield f"{method}, sine, {label}", partial(sine, Sine(method, **change))


def rows():
    yield from sine_rows()
    for width, ways, shots in [(640, 5, 1), (640, 5, 5), (64, 5, 5), (2048, 5, 5), (640, 20, 5)]:
        yield f"tasml, {width}-d, {ways}-way {shots}-shot", partial(tasml, width, ways, shots)
    yield "tasml around maml, 640-d, 5-way 5-shot", partial(tasml, 640, 5, 5, learner="maml")
    for size in [
        Images("maml", 28, 1, 0.4),
        Images("maml", 84, 5, 0.01),
        Images("cavia", 84, 2, 1),
        Images("lava", 84, 1, 3),
    ]:
        yield f"{size.method}, Conv-4, {size.side} × {size.side}, 1-shot", partial(images, size)
