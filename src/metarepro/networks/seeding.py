"""The global generators of torch, NumPy and Python, which users' modules and learners draw from."""

import pickle
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from metarepro.randomness import stream


def torch_generators() -> list[torch.Generator]:
    on_gpu = [torch.cuda.default_generators[torch.cuda.current_device()]] if torch.cuda.is_initialized() else []
    return [torch.default_generator, *on_gpu]


def random_state() -> bytes:
    """It changes with every draw."""
    states = [generator.get_state().numpy() for generator in torch_generators()]
    return pickle.dumps([states, np.random.get_state(), random.getstate()])


@contextmanager
def seeded(*key: int | str) -> Iterator[None]:
    """Draws inside depend on the key alone, and those outside go on as if there had been none."""
    seed, generators = int(stream(*key).integers(2**63)), torch_generators()
    states, numpy_state, python_state = (
        [one.get_state() for one in generators],
        np.random.get_state(),
        random.getstate(),
    )
    for generator in generators:
        generator.manual_seed(seed)
    np.random.seed(seed >> 31)
    random.seed(seed)
    try:
        yield
    finally:
        for generator, state in zip(generators, states, strict=True):
            generator.set_state(state)
        np.random.set_state(numpy_state)
        random.setstate(python_state)
