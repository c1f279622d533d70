"""A model is a sequence of layers that can be cut. The last layer is its head, the others its body."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Generator, Tensor

from metarepro.errors import InputError
from metarepro.networks.layers import Layer
from metarepro.tensors import Params, Tasks

# The start of the names of a module's buffers and frozen weights, which are neither adapted nor optimised.
FIXED = "fixed."
# Whether a module is in training mode, in which dropout acts.
is_training = ContextVar("is_training", default=False)


@contextmanager
def training_mode(is_on: bool) -> Iterator[None]:
    token = is_training.set(is_on)
    try:
        yield
    finally:
        is_training.reset(token)


def parts_of(names: Iterable[str]) -> dict[str, list[str]]:
    """The names of the parameters in each part that a learner can adapt."""
    weights = [name for name in names if name != "context" and not name.startswith(FIXED)]
    head = [name for name in weights if name.startswith("head.")]
    return {
        "all": weights,
        "head": head,
        "body": [name for name in weights if name not in head],
        "context": ["context"],
    }


class Model:
    # The wide weights, to which a task's change may be given as factors.
    factorable: Sequence[str] = ()

    def __init__(self, layers: Sequence[Layer], inputs: int, precision: torch.dtype | None) -> None:
        """`precision` is the type of the wide products; None leaves them in the parameters' type."""
        self.layers, self.inputs, self.precision = layers, inputs, precision
        shapes = {name: value.shape for name, value in self.init(Generator()).items()}
        self.outputs = shapes["head.weight"][-1]
        self.context_size = shapes["context"][-1] if "context" in shapes else 0
        self.parts = parts_of(shapes)

    def init(self, generator: Generator) -> Params:
        return {name: value for layer in self.layers for name, value in layer.init(generator).items()}

    def require(self, part: str, method: str) -> None:
        if self.parts.get(part) == []:
            raise InputError(
                f"{method} adapts the part '{part}', in which this network has no weights to train. "
                "The head is its last linear layer, and the body is the rest."
            )

    def fixed(self, generator: Generator) -> Params:
        """What it needs of `init`, whichever weights a learner keeps."""
        return {}

    @contextmanager
    def in_training(self, params: Params, tasks: Tasks) -> Iterator[Params]:
        """Training mode, and the parameters to compute the outer loss of `tasks` with."""
        with training_mode(True):
            yield params

    def after_step(self, params: Params, tasks: Tasks) -> Params:
        """`params` with any running statistics brought up to date."""
        return params

    def __call__(self, params: Params, x: Tensor, stop: int | None = None) -> Tensor:
        for layer in self.layers[:stop]:
            x = layer(params, x)
        return x

    def with_statistics(self, params: Params, x: Tensor) -> Params:
        """`params` with any batch norm fixed at the statistics of x, so that rows no longer affect each other."""
        return params

    def features(self, params: Params, x: Tensor) -> Tensor:
        return self(params, x, stop=-1)

    def read_out(self, params: Params, x: Tensor, head: Tensor) -> Tensor:
        """features(x) @ head, for a head (tasks, features, outputs)."""
        return self.features(params, x) @ head
