"""Conv-4 (Vinyals et al. 2016), with a context in its head, or else CAVIA's FiLM context after the third block.

Images are flat between layers, (tasks, points, height × width × channels), like any other features.
"""

from dataclasses import dataclass

import torch
from torch import Generator, Tensor
from torch.nn import functional

from metarepro.networks.class_context import ClassContextHead
from metarepro.networks.convolution import convolve
from metarepro.networks.layers import Dense, Layer, Normalising, lowered, relu, uniform
from metarepro.networks.model import Model
from metarepro.tensors import Params

BLOCKS, BLOCKS_BEFORE_FILM, VARIANCE_FLOOR = 4, 3, 1e-5
# The head and FiLM start with unit gain, as in CAVIA's code. From torch's start, a step on the context is 9 × weaker.
GAIN = 3**0.5
# Where the parameters hold this entry, batch norm takes its statistics from it and not from the input.
SUPPORT = "support"


@dataclass(frozen=True)
class Block(Normalising):
    """Convolution, batch norm within each task, 2 × 2 max pooling and an optional relu."""

    name: str
    side: int
    inputs: int
    outputs: int
    relu: bool
    precision: torch.dtype | None

    def init(self, generator: Generator) -> Params:
        return {
            f"{self.name}.weight": uniform(9 * self.inputs, self.outputs, (9 * self.inputs) ** -0.5, generator),
            f"{self.name}.scale": torch.ones(1, self.outputs),
            f"{self.name}.shift": torch.zeros(1, self.outputs),
        }

    def with_statistics(self, params: Params, x: Tensor) -> tuple[Tensor, Params]:
        weight, scale, shift = (params[f"{self.name}.{part}"] for part in ("weight", "scale", "shift"))
        # With the scale's sign moved into the filter, pooling commutes with the norm and can shrink its work.
        weight = lowered(torch.where(scale < 0, -weight, weight), self.precision)
        z = convolve(x.unflatten(-1, (self.side, self.side, -1)).to(weight.dtype), weight)
        if (statistics := params.get(f"{self.name}.statistics")) is None:
            pixels = z.flatten(-4, -2).to(scale.dtype)
            mean = pixels.mean(-2)
            variance = (pixels.square().mean(-2) - mean.square()).clamp(min=0)
            statistics = torch.stack([mean, (variance + VARIANCE_FLOOR).rsqrt()], -2)
        mean, inverse_spread = statistics.split(1, -2)
        pooled = functional.max_pool2d(z.flatten(0, -4).permute(0, 3, 1, 2), min(2, self.side)).permute(0, 2, 3, 1)
        gain = scale.abs() * inverse_spread
        y = pooled.reshape(*z.shape[:-4], -1, self.outputs) * gain + (shift - mean * gain)
        y = lowered(y, self.precision).reshape(*z.shape[:-3], -1)
        return relu(y) if self.relu else y, {f"{self.name}.statistics": statistics}


@dataclass(frozen=True)
class Film:
    """relu(x ⊙ (1 + cA) + cB) for each channel. The context c is one row for each task, or for each point."""

    channels: int
    context: int

    def init(self, generator: Generator) -> Params:
        weight = uniform(self.context, 2 * self.channels, GAIN * self.context**-0.5, generator)
        return {"film.weight": weight, "context": torch.zeros(1, self.context)}

    def __call__(self, params: Params, x: Tensor) -> Tensor:
        gain, shift = (params["context"] @ params["film.weight"])[..., None, :].chunk(2, -1)
        return relu(x.unflatten(-1, (-1, self.channels)) * (1 + gain) + shift).flatten(-2)


def run_layers(layers: list[Layer], params: Params, x: Tensor) -> tuple[Tensor, Params]:
    """The output, and `params` with every block's statistics."""
    for layer in layers:
        x, statistics = layer.with_statistics(params, x) if isinstance(layer, Normalising) else (layer(params, x), {})
        params = params | statistics
    return x, params


class NormalisedModel(Model):
    def with_statistics(self, params: Params, x: Tensor) -> Params:
        blocks = [index for index, layer in enumerate(self.layers) if isinstance(layer, Normalising)]
        if all(f"{self.layers[index].name}.statistics" in params for index in blocks):  # type: ignore[attr-defined]
            return params
        return run_layers(list(self.layers[: blocks[-1] + 1]), params, x)[1]

    def __call__(self, params: Params, x: Tensor, stop: int | None = None) -> Tensor:
        if params.get(SUPPORT, x) is not x:
            params = self.with_statistics(params, params[SUPPORT])
        return super().__call__(params, x, stop)


def conv4_layers(
    side: int, outputs: int, filters: int, context: int, precision: torch.dtype | None, by_class: bool = False
) -> list[tuple[Layer, int]]:
    """Each layer, with the size of its input."""
    layers: list[tuple[Layer, int]] = []
    channels = 3
    for number in range(1, BLOCKS + 1):
        has_film = bool(context) and not by_class and number == BLOCKS_BEFORE_FILM
        layers.append((Block(f"block{number}", side, channels, filters, not has_film, precision), side**2 * channels))
        side, channels = max(side // 2, 1), filters
        if has_film:
            layers.append((Film(filters, context), side**2 * channels))
    features = side**2 * filters
    if context and by_class:
        return [*layers, (ClassContextHead(features, outputs, context), features)]
    return [*layers, (Dense("head", features, outputs, relu=False, gain=GAIN), features)]
