"""A built-in learner around a user's module, as an `nn.Module` for a training loop of their own."""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from metarepro.errors import InputError, suggestion
from metarepro.learners.base import Learner
from metarepro.networks.own_model import OwnModel
from metarepro.registry import GP, LEARNERS, PROTONET, with_loss
from metarepro.tensors import Params, Points, Tasks


class MetaLearner(nn.Module):
    """It starts from a copy of `module`'s weights. `inputs` is a number of features, or the shape of one example.

    A method that adapts a context needs its size, and a module with that many more inputs. `options` are the method's,
    and `loss`. Tensors are (tasks, points, ...), and classes are one-hot.
    """

    def __init__(
        self, method: str, module: nn.Module, inputs: int | tuple[int, ...], context: int = 0, **options: Any
    ) -> None:
        super().__init__()
        known = LEARNERS | {"protonet": PROTONET, "gp": GP}
        if method not in known:
            raise InputError(f"There is no method '{method}'. {suggestion(method, known)}")
        rule, loss = with_loss(known[method].with_options(**options), "squared_error")
        shape, part = (inputs,) if isinstance(inputs, int) else tuple(inputs), rule.options.get("part", "all")
        if (part == "context") != bool(context) or (context and len(shape) > 1):
            raise InputError(f"{method} adapts the part '{part}'. A `context` is for that part alone, and flat inputs.")
        model = OwnModel(lambda: copy.deepcopy(module).cpu(), shape, context, type(module).__name__)
        model.require(part, method)
        self.learner: Learner = rule.build(model=model, loss=loss.build())
        generator = torch.Generator().manual_seed(int(torch.randint(2**62, ())))
        start = self.learner.init(generator) | model.fixed(generator)
        # Torch allows no dot in a parameter's name.
        self.names = {name: name.replace(".", "/") for name in start}
        for name, value in start.items():
            if self.learner.optimises(name):
                self.register_parameter(self.names[name], nn.Parameter(value))
            else:
                self.register_buffer(self.names[name], value)
        self.last_step: tuple[Params, Tasks] | None = None

    def params(self) -> Params:
        return {name: getattr(self, own) for name, own in self.names.items()}

    @torch.no_grad()
    def update_buffers(self, tasks: Tasks) -> None:
        """The optimiser is not ours, so what follows one of its steps is done before the next."""
        params = self.learner.model.after_step(self.params(), tasks)
        if self.last_step:
            before, earlier_tasks = self.last_step
            params = self.learner.after_step(before, params, earlier_tasks)
        if self.learner.buffers:
            self.last_step = {name: value.clone() for name, value in params.items()}, tasks
        for name, own in self.names.items():
            if not self.learner.optimises(name):
                setattr(self, own, params[name])

    def loss(self, support_x: Tensor, support_y: Tensor, query_x: Tensor, query_y: Tensor) -> Tensor:
        """The mean outer loss, in training mode."""
        tasks = Tasks(points(support_x, support_y), points(query_x, query_y))
        self.update_buffers(tasks)
        noise = torch.randn(len(query_x), self.learner.noise_size(self.params(), query_x.shape[1]))
        with self.learner.model.in_training(self.params(), tasks) as params:
            return self.learner.outer_loss(params, tasks, noise.to(query_y)).mean()

    def forward(self, support_x: Tensor, support_y: Tensor, x: Tensor) -> Tensor:
        """Predictions for x after adapting to the support, in evaluation mode."""
        return self.learner.predict(self.learner.adapt(self.params(), points(support_x, support_y)), x.flatten(2))


def points(x: Tensor, y: Tensor) -> Points:
    if x.dim() < 3 or y.dim() != 3 or x.shape[:2] != y.shape[:2]:
        raise InputError(f"x and y should be (tasks, points, ...), but are {tuple(x.shape)} and {tuple(y.shape)}.")
    return Points(x.flatten(2), y)
