"""Image networks that are trained as plain classifiers, then frozen. The built-in ones have 640 pooled outputs."""

import torch
from torch import Tensor, nn

from metarepro.component import Component
from metarepro.errors import InputError, some
from metarepro.networks.functional import first_output
from metarepro.tensors import Params

CHANNELS, FEATURES = 3, 640


def convolution(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)


def activation(channels: int) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm2d(channels), nn.ReLU(inplace=True))


def small(width: int) -> nn.Sequential:
    """Five convolutions, for CPUs. Pooling comes before batch norm, which then has a quarter of the work."""
    layers: list[nn.Module] = []
    for inputs, outputs in [(3, width), (width, 2 * width), (2 * width, 4 * width)]:
        layers += [convolution(inputs, outputs), nn.MaxPool2d(2, ceil_mode=True), activation(outputs)]
    layers += [convolution(4 * width, 4 * width), activation(4 * width)]
    layers += [convolution(4 * width, FEATURES, size=1), activation(FEATURES)]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())


class WideBlock(nn.Module):
    """The pre-activation block of a wide residual network (Zagoruyko and Komodakis 2016)."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.activate = activation(inputs)
        self.residual = nn.Sequential(
            convolution(inputs, outputs, stride=stride),
            activation(outputs),
            nn.Dropout(0.3),
            convolution(outputs, outputs),
        )
        self.shortcut = convolution(inputs, outputs, 1, stride) if inputs != outputs else None

    def forward(self, x: Tensor) -> Tensor:
        activated = self.activate(x)
        return self.residual(activated) + (self.shortcut(activated) if self.shortcut else x)


def wrn_28_10() -> nn.Sequential:
    layers: list[nn.Module] = [convolution(3, 16)]
    for inputs, outputs, stride in [(16, 160, 1), (160, 320, 2), (320, FEATURES, 2)]:
        layers += [WideBlock(inputs, outputs, stride), *(WideBlock(outputs, outputs, 1) for _ in range(3))]
    return nn.Sequential(*layers, activation(FEATURES), nn.AdaptiveAvgPool2d(1), nn.Flatten())


class Backbone(nn.Module):
    """A user's `network`, or else the small backbone of this `width`, or else WRN-28-10, for images of this `side`."""

    def __init__(self, network: Component | None, width: int | None, side: int) -> None:
        super().__init__()
        self.module = network.build(CHANNELS, FEATURES) if network else small(width) if width else wrn_28_10()
        self.name = network.factory if network else "small" if width else "wrn_28_10"
        # Channels last is faster, but a user's `view` would fail on it.
        self.layout = torch.contiguous_format if network else torch.channels_last
        trial = torch.zeros(2, CHANNELS, side, side)
        self.features = first_output(self.module, trial, self.name)[0].numel() if network else FEATURES

    def forward(self, x: Tensor) -> Tensor:
        return self.module(x.contiguous(memory_format=self.layout)).flatten(1)

    def weights(self) -> Params:
        # Copies, since safetensors refuses weights that are tied.
        state = self.module.state_dict()
        return {name: value.clone(memory_format=torch.contiguous_format) for name, value in state.items()}

    def load(self, weights: Params, source: str) -> None:
        """Others that `weights` has, such as a classifier's, are left out."""
        try:
            missing, others = self.module.load_state_dict(weights, strict=False)
        except RuntimeError as error:
            raise InputError(f"{source} does not fit the backbone {self.name}. {error}") from None
        if missing:
            instead = f" It has {some(others)}." if others else ""
            raise InputError(f"{source} lacks {some(missing)}, which the backbone {self.name} needs.{instead}")
