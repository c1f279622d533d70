"""Batch norm in a user's module, with its statistics as an argument and a result instead of hidden state."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.modules.batchnorm import _BatchNorm
from torch.overrides import TorchFunctionMode

# For `momentum=None`, whose average over all steps would never forget the untrained network.
MOMENTUM = 0.1


def drop_running_statistics(module: nn.Module) -> None:
    """A layer that the module keeps in evaluation mode is frozen, and keeps them."""
    for layer in module.train().modules():
        if isinstance(layer, _BatchNorm) and layer.training:
            layer.track_running_stats = False
            layer.running_mean = layer.running_var = layer.num_batches_tracked = None


class Statistics(TorchFunctionMode):
    """Inside it, batch norm uses the `given` statistics, or else its input's.

    They are (2, channels): means and variances, for the channels of one call after another.
    """

    def __init__(self, given: Tensor | None) -> None:
        super().__init__()
        self.given = given
        self.used: list[Tensor] = []
        # One for each channel so far.
        self.momenta: list[float] = []

    def __torch_function__(self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is functional.batch_norm and kwargs["training"]:
            return self.normalised(args[0], *(kwargs[key] for key in ("weight", "bias", "momentum", "eps")))
        return function(*args, **kwargs or {})

    def normalised(self, x: Tensor, weight: Tensor | None, bias: Tensor | None, momentum: float, eps: float) -> Tensor:
        first, channels = len(self.momenta), x.shape[1]
        shape, others = (channels, *[1] * (x.dim() - 2)), [0, *range(2, x.dim())]
        if self.given is None:
            mean = x.mean(others)
            variance = (x - mean.view(shape)).square().mean(others)
        else:
            mean, variance = self.given[:, first : first + channels]
        self.used.append(torch.stack([mean, variance]))
        self.momenta += [momentum or MOMENTUM] * channels
        gain = (variance + eps).rsqrt() * (1 if weight is None else weight)
        return x * gain.view(shape) + ((0 if bias is None else bias) - mean * gain).view(shape)
