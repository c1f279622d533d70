"""A user's module that maps inputs to outputs. Its last linear layer is the head, and a context joins its input.

Batch norm's batch is all points of a step's tasks, before adaptation, and running averages take its place in testing.
A single task's statistics would cancel its context, and whatever else is the same for all its points.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Generator, Tensor, nn

from metarepro.component import Component
from metarepro.errors import InputError
from metarepro.networks.conv4 import VARIANCE_FLOOR
from metarepro.networks.functional import Functional, Pass
from metarepro.networks.layers import Dense, Layer
from metarepro.networks.model import FIXED, Model, parts_of, training_mode
from metarepro.networks.seeding import seeded
from metarepro.tensors import Params, Tasks

# No attribute of a module has a space in its name.
OF_BATCH, OF_STAND_INS, MOMENTA = (f"{FIXED}batch norm {name}" for name in ("statistics", "stand-ins", "momenta"))
STAND_INS = 32
# From torch's start a context barely reaches the output of a deep network, and training stays on a saddle for long.
# It is scaled up by as much as the outputs of the untrained module spread less than this, within limits.
CONTEXT_GAIN, WANTED_SPREAD, LARGEST_GAIN = f"{FIXED}context gain", 0.1, 10


def scattered(rows: int, columns: int, like: Tensor) -> Tensor:
    """Fixed numbers, of mean 0 and variance 1 in each column."""
    row, column = (torch.arange(1, size + 1, device=like.device) for size in (rows, columns))
    return (2**0.5 * row.outer(column).cos()).to(like.dtype)


@dataclass(frozen=True)
class Body:
    model: "OwnModel"

    def init(self, generator: Generator) -> Params:
        return {name: value for name, value in self.model.init(generator).items() if not name.startswith("head.")}

    def __call__(self, params: Params, x: Tensor) -> Tensor:
        return self.model.features(params, x)


class OwnModel(Model):
    """`shape` is that of one example, which arrives flattened."""

    def __init__(self, make: Callable[[], nn.Module], shape: tuple[int, ...], context: int, name: str) -> None:
        self.inputs, self.context_size, self.precision = math.prod(shape), context, None
        self.module = Functional(make, (self.inputs + context,) if context else shape, name, has_head=True)
        self.outputs, self.parts = self.module.trial.output.shape[1], parts_of(self.module.names)

    @property
    def layers(self) -> Sequence[Layer]:  # type: ignore[override]
        """The body and the head, for learners that cut the network or solve for its head."""
        head, (output, features, _) = self.module.head, self.module.trial
        is_plain = head and {"head.weight", "head.bias"} <= set(self.parts["head"])
        if not (head and is_plain and head.weight.shape == (self.outputs, features.shape[1])) or not torch.allclose(
            head(features), output, atol=1e-6
        ):
            raise InputError(
                "gp, metamix and lava_head need a network that ends in a linear layer with a bias, and "
                f"{self.module.name} does not. Leave them out of `methods`."
            )
        return [Body(self), Dense("head", features.shape[1], self.outputs, relu=False)]

    def init(self, generator: Generator) -> Params:
        params = self.module.init(generator)
        if self.context_size:
            params["context"] = torch.zeros(1, self.context_size)
            with seeded("context gain"):
                spread = self.on_stand_ins(params, params["context"]).output.std(0).mean()
            params[CONTEXT_GAIN] = (WANTED_SPREAD / spread if spread else spread).clamp(1, LARGEST_GAIN)
        if channels := len(self.module.momenta):
            params |= {name: torch.tensor([[0.0], [1.0]]).repeat(1, channels) for name in (OF_BATCH, OF_STAND_INS)}
            params[MOMENTA] = torch.tensor([self.module.momenta])
        return params

    def fixed(self, generator: Generator) -> Params:
        return {name: value for name, value in self.init(generator).items() if name.startswith(FIXED)}

    def on_stand_ins(self, params: Params, like: Tensor) -> Pass:
        with training_mode(False):
            return self.module(params, scattered(STAND_INS, self.inputs + self.context_size, like), None)

    @contextmanager
    def in_training(self, params: Params, tasks: Tasks) -> Iterator[Params]:
        with training_mode(True):
            if self.module.momenta:
                rows = torch.cat([tasks.support.x, tasks.query.x], -2).flatten(0, -2)
                # Contexts are all alike until they are adapted, and no spread would mean an enormous gain.
                rows = torch.cat([rows, scattered(len(rows), self.context_size, rows)], -1)
                of_batch = self.module(params, rows, None).statistics
                params = params | {OF_BATCH: of_batch, OF_STAND_INS: self.on_stand_ins(params, rows).statistics}
            yield params

    def after_step(self, params: Params, tasks: Tasks) -> Params:
        if not self.module.momenta:
            return params
        with self.in_training(params, tasks) as batch:
            return params | {name: params[name].lerp(batch[name], params[MOMENTA]) for name in (OF_BATCH, OF_STAND_INS)}

    def statistics(self, params: Params, like: Tensor) -> Tensor | None:
        """The batch's. A task's own weights shift and stretch them as they do those of a few fixed rows.

        Were they left as they are, batch norm would magnify each gradient step, and MAML would diverge.
        """
        if not self.module.momenta:
            return None
        if all(params[name].dim() == 2 for name in self.parts["body"]):
            return params[OF_BATCH]
        (mean, variance), (old_mean, old_variance) = params[OF_BATCH], params[OF_STAND_INS]
        new_mean, new_variance = self.on_stand_ins(params, like).statistics.unbind(-2)
        stretch = (new_variance + VARIANCE_FLOOR) / (old_variance + VARIANCE_FLOOR)
        return torch.stack([new_mean + (mean - old_mean) * stretch.sqrt(), variance * stretch], -2)

    def __call__(self, params: Params, x: Tensor, stop: int | None = None) -> Tensor:
        if stop is not None and not (self.parts["head"] and self.parts["body"]):
            raise InputError(
                f"This method needs features: layers with weights in {self.module.name}, then a linear one."
            )
        if self.context_size:
            context = params[CONTEXT_GAIN] * params["context"]
            rows = torch.broadcast_shapes(x.shape[:-1], context.shape[:-1])
            x = torch.cat([x.expand(*rows, -1), context.expand(*rows, -1)], -1)
        result = self.module(params, x, self.statistics(params, x))
        return result.output if stop is None else result.features


def own_model(inputs: int, outputs: int, *, network: Component, context: int, precision: torch.dtype | None) -> Model:
    """In the module's own precision."""
    model = OwnModel(lambda: network.build(inputs + context, outputs), (inputs,), context, network.factory)
    if model.outputs != outputs:
        raise InputError(f"The network {network.factory} should have {outputs} outputs, but has {model.outputs}.")
    return model
