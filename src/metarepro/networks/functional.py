"""A user's `nn.Module` as a pure function of parameters, which each task may have its own of.

Like those of the built-in layers, every parameter is a matrix, after any leading axes of tasks or samples.
"""

import warnings
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

import torch
from torch import Generator, Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils import _pytree as tree

from metarepro.errors import InputError, some
from metarepro.networks.batch_norm import Statistics, drop_running_statistics
from metarepro.networks.model import FIXED, is_training
from metarepro.networks.seeding import seeded
from metarepro.tensors import Params

TRIAL_ROWS = 3
# The entry that holds batch norm's statistics while the module runs.
GIVEN = "given statistics"


class Pass(NamedTuple):
    """`features` are the head's input, or without a head the output again. `statistics` are batch norm's."""

    output: Tensor
    features: Tensor
    statistics: Tensor


def tensors_of(module: nn.Module) -> Params:
    return dict(module.named_parameters()) | dict(module.named_buffers())


def first_output(module: nn.Module, rows: Tensor, name: str) -> Tensor:
    """In evaluation mode. It also gives lazy layers their weights."""
    if not isinstance(module, nn.Module):
        raise InputError(f"The network {name} should be a torch.nn.Module, but is {module!r}.")
    try:
        with torch.no_grad():
            output = module.eval()(rows)
    except (RuntimeError, ValueError, IndexError, TypeError) as error:
        raise InputError(f"The network {name} fails on an input of shape {tuple(rows.shape)}: {error}") from error
    if not (isinstance(output, Tensor) and output.shape[:1] == rows.shape[:1]):
        raise InputError(f"The network {name} should return one tensor, with a row for each row of its input.")
    return output


class Functional:
    """`make` builds the module, whose input is (rows, *shape). With `has_head`, its last linear layer is the head."""

    def __init__(self, make: Callable[[], nn.Module], shape: tuple[int, ...], name: str, has_head: bool) -> None:
        self.make, self.shape, self.name = make, shape, name
        self.module = self.built(0)
        self.head = self.last_linear() if has_head else None
        in_head = {id(value): f"head.{name}" for name, value in self.head.named_parameters()} if self.head else {}
        self.templates = tensors_of(self.module)
        # The module's own name for each entry of the parameters.
        self.names = {
            in_head.get(id(value), f"module.{name}") if value.requires_grad else FIXED + name: name
            for name, value in self.templates.items()
        }
        self.require_no_other_state()
        with seeded("trial"), torch.no_grad(), Statistics(None) as statistics:
            self.module.eval()(self.trial_rows())
        self.momenta = statistics.momenta
        params, rows = self.params_of(self.module), self.trial_rows().flatten(1)
        with seeded("trial"):
            self.trial = self.on_rows(params, rows)
        self.require_independent_rows(params, rows)
        # Convolutions with weights for each task are faster one by one.
        self.is_mapped = len(shape) == 1 and self.can_be_mapped(params, rows)

    def trial_rows(self) -> Tensor:
        return torch.randn(TRIAL_ROWS, *self.shape, generator=Generator().manual_seed(0))

    def built(self, seed: int) -> nn.Module:
        with seeded(seed, "module"):
            module = self.make()
            first_output(module, self.trial_rows(), self.name)
        drop_running_statistics(module)
        return module

    def last_linear(self) -> nn.Module | None:
        """The last that runs, which need not be the last that was defined."""
        called: list[nn.Module] = []
        with ExitStack() as hooks, seeded("trial"):
            for layer in self.module.modules():
                if isinstance(layer, nn.Linear):
                    hooks.enter_context(layer.register_forward_pre_hook(lambda layer, _: called.append(layer)))
            first_output(self.module, self.trial_rows(), self.name)
        return called[-1] if called else None

    def require_no_other_state(self) -> None:
        copy = self.built(0).train()
        before = {name: value.clone() for name, value in copy.named_buffers()}
        with seeded("trial"), torch.no_grad():
            copy(self.trial_rows())
        if changed := [
            name for name, value in copy.named_buffers() if name in before and not value.equal(before[name])
        ]:
            raise InputError(
                f"The network {self.name} changes {some(changed)} as it runs. Of such state, only that of torch's "
                "batch norm can be kept apart for each task."
            )

    def require_independent_rows(self, params: Params, rows: Tensor) -> None:
        """Else a prediction would depend on the other queries, and on other tasks."""
        given = params | {GIVEN: self.trial.statistics}
        for kept in (0, -1):
            others = 1 - 2 * rows
            others[kept] = rows[kept]
            first, second = (seeded("trial")(self.on_rows)(given, x).output[kept] for x in (rows, others))
            if not torch.allclose(first, second, rtol=1e-3, atol=1e-5, equal_nan=True):
                raise InputError(
                    f"In the network {self.name}, one row's output depends on other rows, so queries would affect each "
                    "other. The first axis of its input is of separate examples: only torch's batch norm may cross it."
                )

    def can_be_mapped(self, params: Params, rows: Tensor) -> bool:
        """Not with a recurrent layer, for one, or a branch on a tensor's value."""
        stacked = {name: value[None] for name, value in params.items()}
        try:
            with seeded("trial"), warnings.catch_warnings(action="ignore"):
                torch.func.vmap(self.on_rows, randomness="different")(stacked, rows[None])
        except RuntimeError:
            return False
        return True

    def params_of(self, module: nn.Module) -> Params:
        tensors, params = tensors_of(module), {}
        for key, name in self.names.items():
            value = tensors[name].detach()
            matrix = value.reshape(len(value) if value.dim() > 1 else 1, -1)
            # As in the built-in head, (features, outputs).
            params[key] = (matrix.T if key == "head.weight" else matrix).clone(memory_format=torch.contiguous_format)
        return params

    def init(self, generator: Generator) -> Params:
        return self.params_of(self.built(int(torch.randint(2**62, (), generator=generator))))

    def on_rows(self, params: Params, rows: Tensor) -> Pass:
        """One set of parameters, on (rows, inputs)."""
        tensors, features = {}, []
        for key, name in self.names.items():
            shape = self.templates[name].shape
            if key in params:
                tensors[name] = (params[key].T if key == "head.weight" else params[key]).reshape(shape)
            elif key.startswith("head."):
                # A learner with a head of its own asks only for the features.
                tensors[name] = rows.new_ones(shape)
            else:
                raise InputError(f"The network {self.name} needs '{key}'. Let `adapt` return `params | changes`.")
        if self.module.training != is_training.get():
            self.module.train(is_training.get())
        # Fused attention and cuDNN's recurrent layers have no second derivative.
        with ExitStack() as stack, sdpa_kernel(SDPBackend.MATH), Statistics(params.get(GIVEN)) as statistics:
            if rows.is_cuda and any(isinstance(layer, nn.RNNBase) for layer in self.module.modules()):
                stack.enter_context(torch.backends.cudnn.flags(enabled=False))
            if self.head:
                stack.enter_context(self.head.register_forward_pre_hook(lambda _, inputs: features.append(inputs[0])))
            # A copy, since a first layer may work in place.
            output = torch.func.functional_call(self.module, tensors, rows.unflatten(1, self.shape).clone())
        output, inner = (value.reshape(len(rows), -1) for value in (output, features[-1] if features else output))
        return Pass(output, inner, torch.cat([rows.new_zeros(2, 0), *statistics.used], 1))

    def __call__(self, params: Params, x: Tensor, statistics: Tensor | None) -> Pass:
        """x is (..., points, inputs). Without `statistics`, batch norm takes each task's own."""
        if not x.shape[-2]:
            # An empty support, which `view(len(x), -1)` could not take.
            output, features, used = self(params, x.new_zeros(*x.shape[:-2], 1, x.shape[-1]), statistics)
            return Pass(output[..., :0, :], features[..., :0, :], used)
        own = {key: params[key] for key in self.names if key in params}
        own |= {GIVEN: statistics} if statistics is not None and self.momenta else {}
        per_task = {key: value for key, value in own.items() if value.dim() > 2}
        if not per_task and (GIVEN in own or not self.momenta):
            output, features, used = self.on_rows(own, x.flatten(0, -2))
            return Pass(output.unflatten(0, x.shape[:-1]), features.unflatten(0, x.shape[:-1]), used)
        tasks = torch.broadcast_shapes(*(value.shape[:-2] for value in (x, *per_task.values())))
        flat = tree.tree_map(lambda value: value.expand(*tasks, -1, -1).reshape(-1, *value.shape[-2:]), (per_task, x))

        def on_task(changed: Params, rows: Tensor) -> Pass:
            return self.on_rows(own | changed, rows)

        if self.is_mapped:
            passes = torch.func.vmap(on_task, randomness="different")(*flat)
        else:
            leaves, structure = tree.tree_flatten(flat)
            each = [on_task(*tree.tree_unflatten(one, structure)) for one in zip(*leaves, strict=True)]
            passes = Pass(*map(torch.stack, zip(*each, strict=True)))
        return Pass(*(value.reshape(*tasks, *value.shape[1:]) for value in passes))
